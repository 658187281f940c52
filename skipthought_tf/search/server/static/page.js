// The page works without scripts. They add results while one types, keys to move among them, and a
// history that returns to the same place.

import { goTo, markEdited, showFragment } from "./places.js";
import { follow, refresh, send, start } from "./steps.js";

const PAUSE_MS = 250;
const REFRESH_MS = 30_000;
const box = document.getElementById("q");
let pending; // The timer of a query that has been typed and not yet sent.
let typing; // The control that made the latest step and its value, while it keeps the focus.

// Returns a form's parameters, with the filters as they are on the screen.
function parametersOf(form) {
  const filtering = document.getElementById("apply")?.form ?? form;
  const isFilter = ([name]) => name.startsWith("where");
  const own = [...new FormData(form)].filter((pair) => !isFilter(pair));
  const filters = [...new FormData(filtering)].filter(isFilter);
  return new URLSearchParams([...own, ...filters].filter(([, value]) => value));
}

// Typing on in one control is one step. Typing over a query begins another.
async function submit(form, control) {
  pending = clearTimeout(pending);
  const parameters = parametersOf(form);
  const isRetyped = control === box && typing?.value && typing.value[0] !== box.value[0];
  const replaces = control && control === typing?.control && !isRetyped;
  typing = control && { control, value: control.value };
  if (control === box && box.value !== box.defaultValue) parameters.delete("correct");
  if (form.id === "report") sessionStorage.removeItem("draft");
  if ((await send(parameters, { replaces })) && control === box) scrollTo(0, 0);
}

function sendTypedQuery() {
  if (pending) submit(box.form, box);
}

function onInput({ target }) {
  if (target === box) {
    clearTimeout(pending);
    pending = setTimeout(sendTypedQuery, PAUSE_MS);
  } else if (target.id === "text") {
    sessionStorage.setItem("draft", target.value);
    markEdited();
  }
}

function onChange({ target }) {
  if (target === box || target.id === "text" || !target.form) return;
  submit(target.form, target.matches("select, [type=checkbox]") ? undefined : target);
}

function onSubmit(event) {
  event.preventDefault();
  const control = document.activeElement;
  submit(event.target, control === box || control === typing?.control ? control : undefined);
  typing = undefined;
}

async function onClick(event) {
  const link = event.target.closest('a[href^="./"], a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (link.matches(".skip")) return document.getElementById("content").focus();
  if (link.matches(".back") && history.state.isFromList) return history.back();
  const hits = () => document.querySelectorAll("a.open");
  const [count, scroll] = [hits().length, scrollY];
  const wasEdited = document.querySelector(".edited");
  if (!(await follow(link))) return;
  const wantsDraft = wasEdited || !document.getElementById("text")?.defaultValue;
  const draft = (wantsDraft && sessionStorage.getItem("draft")) || undefined;
  if (link.matches(".more")) return goTo({ draft, scroll, focus: hits()[count]?.id });
  goTo({ draft, scroll: 0, focus: document.querySelector("[autofocus]")?.id ?? "content" });
  showFragment()?.focus({ preventScroll: true });
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const stops = [box, ...document.querySelectorAll("a.open")];
  const place = stops.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && !event.target.matches("input:not([type=checkbox]), textarea")) {
    box.focus();
    box.select();
  } else if (step && place >= 0 && stops[place + step]) {
    stops[place + step].focus();
  } else {
    return;
  }
  event.preventDefault();
}

if (box) {
  start();
  document.addEventListener("input", onInput);
  document.addEventListener("change", onChange);
  document.addEventListener("submit", onSubmit);
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
  document.addEventListener("focusout", () => {
    sendTypedQuery();
    typing = undefined;
  });
  addEventListener("popstate", () => (pending = typing = clearTimeout(pending)));
  document.addEventListener("visibilitychange", refresh);
  addEventListener("focus", refresh);
  setInterval(refresh, REFRESH_MS);
}
