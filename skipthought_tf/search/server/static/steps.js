// Each step of the reader's is one entry in the history. The server draws every view.

import { patch } from "./patch.js";
import { currentPlace, goTo, recall, remember, showFragment, store } from "./places.js";

const LONGEST_URL = 2000;
const newKey = () => Math.random().toString(36).slice(2);
let request; // The one that is under way, if any.
let shown; // The key of the entry whose view is on the screen.

export function start() {
  history.scrollRestoration = "manual";
  shown = currentKey();
  localiseTime();
  if (recall(shown)) goTo(recall(shown));
  else showFragment();
  addEventListener("pagehide", () => {
    remember(shown, currentPlace());
    store();
  });
  addEventListener("popstate", async () => {
    remember(shown, currentPlace());
    const place = recall(currentKey());
    if (!(await load(`./${location.search}`))) return;
    resetControls();
    goTo(place ?? { scroll: 0 });
    if (place?.scroll === undefined) showFragment();
  });
}

// Sends what the controls hold, and leaves them as they are, since the reader may be typing on.
export function send(parameters, { replaces = false } = {}) {
  const address = `./?${parameters}`.replace(/\?$/, "");
  const isLong = address.length > LONGEST_URL;
  const place = currentPlace();
  const isReport = parameters.get("view") === "report";
  // Back leads to the earlier report with its own hits, and not to this one.
  const earlier = isReport && document.getElementById("text").defaultValue;
  remember(shown, earlier ? { ...place, draft: earlier } : place);
  // A long search is posted, and gets its short address from the server.
  const [here, sent] = [`./${location.search}`, address];
  const isSame = sent === here || sent === history.state?.sent;
  enter(isLong ? here : address, { sent }, replaces || isSame);
  remember(currentKey(), { draft: isReport ? place.draft : undefined });
  return isLong ? load("./", { method: "POST", body: parameters }) : load(address);
}

// Follows a link to another view, or to a section of this one.
export async function follow(link) {
  const address = link.getAttribute("href");
  link.focus({ preventScroll: true });
  remember(shown, currentPlace());
  enter(address, { isFromList: Boolean(link.closest("#results")) });
  if (address.startsWith("#")) shown = currentKey();
  else if (await load(address)) resetControls();
  else return false;
  return true;
}

// Shows the view anew if the index has changed since it was drawn.
export async function refresh() {
  if (request || document.hidden) return;
  const [key, address] = [currentKey(), location.search];
  const { page } = await fetchPage(`./${address}`).catch(() => ({}));
  const [before, now] = [document, page].map((each) => each?.getElementById("updated")?.dateTime);
  if (!now || now === before || request || key !== currentKey() || address !== location.search) return;
  const place = currentPlace();
  draw(page);
  goTo(place);
}

function currentKey() {
  if (!history.state?.key) history.replaceState({ key: newKey() }, "");
  return history.state.key;
}

function enter(address, state, replaces = false) {
  const key = replaces ? currentKey() : newKey();
  history[replaces ? "replaceState" : "pushState"]({ ...state, key }, "", address);
}

// Returns whether the view was shown. A later step cancels an earlier one's request.
async function load(address, options = {}) {
  request?.abort();
  const { signal } = (request = new AbortController());
  document.body.setAttribute("aria-busy", "true");
  const { response, page } = await fetchPage(address, { ...options, signal }).catch(() => ({}));
  if (signal.aborted) return false;
  request = undefined;
  if (!page?.getElementById("search")) {
    const cause = response ? `answered with error ${response.status}` : "does not answer";
    announce(`The server ${cause}. Please try again.`, "offline");
    return false;
  }
  if (response.redirected) history.replaceState(history.state, "", `./${new URL(response.url).search}`);
  const { focus } = currentPlace();
  shown = currentKey();
  draw(page);
  goTo({ focus });
  announce(document.querySelector("main h1")?.innerText ?? "", "unseen");
  return true;
}

async function fetchPage(address, options) {
  // The page's own URL may hold a name and a password, which fetch refuses.
  const response = await fetch(new URL(address, location.origin + location.pathname), options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  page.querySelectorAll("noscript").forEach((each) => each.remove());
  return { response, page };
}

function draw(page) {
  document.title = page.title;
  patch(document.body, page.body);
  localiseTime();
}

function resetControls() {
  for (const form of document.forms) form.reset();
}

function localiseTime() {
  const time = document.getElementById("updated");
  const style = { dateStyle: "medium", timeStyle: "short" };
  time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
}

function announce(textContent, className) {
  Object.assign(document.getElementById("announcer"), { textContent, className });
}
