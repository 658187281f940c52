// Where the reader was in each entry of the history: the scroll position, the focus and the draft.

const MOST_STORED = 40;
const places = new Map(JSON.parse(sessionStorage.getItem("places")));

const reportBox = () => document.getElementById("text");

export function currentPlace() {
  const focused = document.activeElement;
  const focus = focused.id || [...document.links].indexOf(focused);
  return { scroll: scrollY, focus, draft: reportBox()?.value };
}

export function goTo({ scroll, focus, draft }) {
  if (reportBox() && draft !== undefined) reportBox().value = draft;
  markEdited();
  const focused = typeof focus === "string" ? document.getElementById(focus) : document.links[focus];
  focused?.focus({ preventScroll: true });
  if (scroll !== undefined) scrollTo(0, scroll);
}

export function remember(key, place) {
  places.delete(key);
  places.set(key, place);
}

export function recall(key) {
  return places.get(key);
}

// The places outlast a reload, or a visit to another site.
export function store() {
  sessionStorage.setItem("places", JSON.stringify([...places].slice(-MOST_STORED)));
}

// The style dims the hits while the report in the box is not the one that found them.
export function markEdited() {
  const box = reportBox();
  box?.form.classList.toggle("edited", box.value !== box.defaultValue);
}

// Brings the element that the URL's fragment names into view, and returns it.
export function showFragment() {
  const name = location.hash.slice(1);
  const isNamed = ({ id }) => id === name || encodeURIComponent(id) === name;
  const target = name ? [...document.querySelectorAll("[id]")].find(isNamed) : undefined;
  target?.scrollIntoView({ block: target.matches("h1, h2, h3, h4, h5, h6") ? "start" : "center" });
  return target;
}
