// Makes the page equal to one that the server has drawn, without disturbing whoever is using it.

// An element stays if it has an id and its parent stays. It keeps its focus, what was typed into
// it, how far it was scrolled and whether it is open. Everything else is replaced.
export function patch(element, fresh) {
  for (const name of new Set([...element.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === element.getAttribute(name)) continue;
    if (value === null) element.removeAttribute(name);
    else element.setAttribute(name, value);
  }
  const chosen = fresh.matches("select") ? fresh.value : undefined; // Moving its options resets it.
  const old = [...element.childNodes];
  const drop = (count) => old.splice(0, count).forEach((node) => node.remove());
  for (const child of [...fresh.childNodes]) {
    const place = child.id ? old.findIndex((node) => node.id === child.id) : -1;
    if (place < 0) {
      element.insertBefore(child, old[0] ?? null);
    } else {
      drop(place);
      patch(old.shift(), child);
    }
  }
  drop(old.length);
  if (chosen !== undefined) element.value = chosen;
}
