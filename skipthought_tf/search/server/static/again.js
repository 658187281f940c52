// A link from another site may be refused, because it looks like a hidden frame. This script never
// runs in a frame, so it asks again from here: once, in case the browser names no referrer at all.

if (!document.currentScript.hasAttribute("data-refused")) {
  sessionStorage.removeItem("asked-again");
} else if (!sessionStorage.getItem("asked-again")) {
  sessionStorage.setItem("asked-again", "yes");
  location.replace(location.href.split("#")[0]);
}
