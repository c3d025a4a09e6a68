/** A map's menus, whose options come from the server and whose choices stand in the address. */
import { keepInAddress } from "../address.js";

const KEYS = { distance: "distance", energy: "energy", colour: "colour", whole: "all", alpha: "fade" };

/**
 * @param {HTMLElement} root @param {string} prefix Of their keys in the address.
 * @returns {Record<string, any>} The map's controls by name, set as the address says.
 */
export function findControls(root, prefix) {
  const controls = Object.fromEntries([...root.querySelectorAll("[data-control]")].map((one) => [one.name, one]));
  const query = new URLSearchParams(location.search);
  for (const [name, control] of Object.entries(controls)) {
    const wanted = query.get(prefix + KEYS[name]);
    if (wanted && "offered" in control.dataset) control.append(new Option(wanted, wanted)); // until the real ones come
    keepInAddress(control, prefix + KEYS[name]);
  }
  return controls;
}

/**
 * Gives a menu these options, unless it has them: that would close it under the user's hand.
 * @param {HTMLSelectElement} menu @param {Record<string, string>} labels By value.
 */
export function offer(menu, labels) {
  const keys = Object.keys(labels);
  if (!keys.length || keys.join() === [...menu.options].map((option) => option.value).join()) return;
  const chosen = menu.value;
  menu.replaceChildren(...keys.map((key) => new Option(labels[key], key, false, key === chosen)));
}
