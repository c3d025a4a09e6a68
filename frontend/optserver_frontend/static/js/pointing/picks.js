// What the cards of picked variables and outputs share.
import { part } from "../dom.js";
import { pickColour } from "./text_view.js";

/** The name, or else the first of name_2, name_3, … that is free. @param {string} name @param {string[]} taken */
export function findFreeName(name, taken) {
  let free = name;
  for (let count = 2; taken.includes(free); count++) free = `${name}_${count}`;
  return free;
}

/** A card's input, by the part of its name after the dot. @param {Element} card @param {string} key */
export const inputOf = (card, key) => card.querySelector(`[name$=".${key}"]`);

/**
 * Adds a copy of a template to a list, with its inputs filled in. Its ✕ takes it out again.
 * @param {HTMLTemplateElement} template @param {HTMLElement} list @param {Record<string, any>} values
 */
export function addCard(template, list, values) {
  const card = /** @type {HTMLElement} */ (template.content.firstElementChild.cloneNode(true));
  for (const [key, value] of Object.entries(values)) inputOf(card, key).value = value;
  part(card, "remove").addEventListener("click", () => {
    card.remove();
    list.dispatchEvent(new Event("input", { bubbles: true }));
  });
  // Enter would send a form that is half filled in.
  card.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target instanceof HTMLInputElement) event.preventDefault();
  });
  return list.appendChild(card);
}

/** Gives a card its name for screen readers, and the colour that its numbers have in the text. */
export function labelCard(card, index) {
  card.setAttribute("aria-label", inputOf(card, "name").value);
  card.style.setProperty("--pick", pickColour(index));
  return pickColour(index);
}

/** @param {HTMLElement} card @param {string} key */
export function focusCard(card, key = "name") {
  card.scrollIntoView({ block: "nearest" });
  inputOf(card, key).focus({ preventScroll: true });
  inputOf(card, key).select();
}
