// Keeps the lists of workers and tokens current while their page is in view.
import { poll } from "./polling.js";

const REFRESH_MS = 2000;

/**
 * Makes `shown` like `fresh`, and changes only what differs, so that focus, selection and scrolling stay.
 * @param {ChildNode} shown
 * @param {ChildNode} fresh
 */
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element && isSameElement(shown, fresh))) {
    shown.replaceWith(fresh);
    return;
  }
  for (const { name, value } of fresh.attributes) shown.setAttribute(name, value);
  const [old, wanted] = [[...shown.childNodes], [...fresh.childNodes]];
  for (const [place, child] of wanted.entries()) {
    if (place < old.length) update(old[place], child);
    else shown.append(child);
  }
  for (const child of old.slice(wanted.length)) child.remove();
}

/**
 * A row has an id, so that a focused button never comes to stand for another worker or token.
 * @param {Element} shown
 * @param {Element} fresh
 */
function isSameElement(shown, fresh) {
  /** @param {Element} element */
  const describe = (element) => [element.tagName, element.id, ...element.getAttributeNames()].join();
  return describe(shown) === describe(fresh);
}

/** @param {Document} fresh */
function show(fresh) {
  for (const part of [...fresh.body.children]) {
    const shown = document.getElementById(part.id);
    if (shown) update(shown, part);
  }
}

poll(document.getElementById("worker-list").dataset.source, show, () => REFRESH_MS);
