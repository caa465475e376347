// Putting a screen on the page. A redraw changes only what differs, so a button stays under a pressed finger, a list
// keeps its scroll position, and the keyboard keeps its place.

const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit"];

/** Shows another screen. The keyboard's place goes to the element with the same id, if there is one. */
export function show(content) {
  const focused = document.activeElement.id;
  document.querySelector("main").replaceChildren(...content.filter(Boolean));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** Shows the same screen anew. */
export function redraw(content) {
  mendChildren(document.querySelector("main"), content.filter(Boolean));
  if (document.activeElement.disabled) document.activeElement.blur(); // it would swallow the keys
}

const kindOf = (node) => `${node.nodeName} ${node.id || node.classList?.[0]}`;

function mendChildren(parent, drawn) {
  const spare = {};
  for (const node of parent.childNodes) (spare[kindOf(node)] ??= []).push(node);
  const wanted = drawn.map((node) => mended(spare[kindOf(node)]?.shift(), node));
  for (const node of Object.values(spare).flat()) node.remove();
  wanted.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

function mended(old, drawn) {
  if (!old) return drawn;
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== drawn.data) old.data = drawn.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...drawn.getAttributeNames()])) {
    const value = drawn.getAttribute(name);
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = drawn.style.cssText; // the page's security policy bars the attribute
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
    // Once the user has touched a control, it no longer follows these two attributes.
    if (name === "value") old.value = value;
    if (name === "selected" && value !== null) old.selected = true;
  }
  for (const name of HANDLERS) old[name] = drawn[name];
  mendChildren(old, [...drawn.childNodes]);
  return old;
}
