/** Building elements. Text is only ever set as text. */

/** `h("a", { href, class: "button" }, "Open")`. Keys that start with "on" are listeners; empty values are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value || value === 0) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** Replaces an element's children, passing over false and null. */
export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** As `fill`, but leaves alone the children that would look the same, so that focus and a click in progress last. */
export function refill(element, ...children) {
  const fresh = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const old = [...element.childNodes];
  for (const [k, child] of fresh.entries()) {
    if (!old[k]) element.append(child);
    else if (!old[k].isEqualNode(child)) old[k].replaceWith(child);
  }
  for (const child of old.slice(fresh.length)) child.remove();
}

const present = (children) => children.flat(2).filter((child) => child || child === 0);

export const byId = (id) => document.getElementById(id);
export const part = (element, name) => element.querySelector(`[data-part="${name}"]`);
export const pageData = () => JSON.parse(byId("page-data").textContent);
