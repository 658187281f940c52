// The page works without this. It adds results while one types, and keys to move among them.

const PAUSE_MS = 250;
const box = document.getElementById("q");
let request, timer;

function urlOf(form) {
  const filled = [...new FormData(form)].filter(([, value]) => value);
  return filled.length ? `./?${new URLSearchParams(filled)}` : "./";
}

// The server draws the new page, and its live parts take the place of these.
async function show(url) {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  document.getElementById("results").setAttribute("aria-busy", "true");
  try {
    const response = await fetch(url, { signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.getElementById("results")) return location.assign(url);
    for (const part of page.querySelectorAll("[data-live]")) {
      document.getElementById(part.id).replaceWith(part);
    }
    if (!page.getElementById("report")) document.getElementById("report")?.remove();
    document.title = page.title;
    history[history.state ? "replaceState" : "pushState"]("live", "", response.url);
    announce(document.querySelector("#results h1")?.innerText ?? "", "unseen");
  } catch {
    if (!signal.aborted) announce("The server does not answer. Press Enter to try again.", "offline");
  }
}

function announce(textContent, className) {
  Object.assign(document.getElementById("announcer"), { textContent, className });
}

if (document.getElementById("results")) {
  box.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => show(urlOf(box.form)), PAUSE_MS);
  });
  document.getElementById("filters")?.addEventListener("change", ({ target }) => {
    if (target.type === "checkbox") show(urlOf(target.form));
  });
  document.addEventListener("click", async (event) => {
    const more = event.target.closest("a.more");
    if (!more || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const shown = document.querySelectorAll("a.open").length;
    await show(more.href);
    document.querySelectorAll("a.open")[shown]?.focus();
  });
  addEventListener("popstate", () => location.hash || location.reload());
}

document.addEventListener("keydown", (event) => {
  if (!box || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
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
});

// A link from another site may be refused, because it looks like a hidden frame. This script never
// runs in a frame, so it asks again from here: once, in case the browser names no referrer at all.
const again = document.getElementById("again");
if (!again) {
  sessionStorage.removeItem("asked-again");
} else if (!sessionStorage.getItem("asked-again")) {
  sessionStorage.setItem("asked-again", "yes");
  location.replace(again.href);
}
