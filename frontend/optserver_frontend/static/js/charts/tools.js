/** The controls in the heading of a chart's card (run/parts/chart.html). Each is in the address, under the card's id. */
import { followAddress, keepInAddress, writeAddress } from "../address.js";
import { h, part } from "../dom.js";

/** Adds a list of names to a chart card's tools, unless there is only one. @returns {() => number} The chosen index. */
export function addChooser(card, label, names, changed, first = 0) {
  const select = h("select", { "aria-label": label }, ...names.map((name) => new Option(name, name)));
  select.selectedIndex = first;
  keepInAddress(select, `${card.id}-${label.toLowerCase()}`);
  select.addEventListener("change", changed);
  select.addEventListener("pointerenter", () => (select.title = select.value));
  if (names.length > 1) part(card, "tools").append(h("label", { class: "tool" }, label.length === 1 && label, select));
  return () => select.selectedIndex;
}

/** Adds a Log button to a chart card's tools. @returns {(suited: boolean) => boolean} Until it is pressed, `suited`. */
export function addLogSwitch(card, changed) {
  let [chosen, shown] = [null, false];
  const key = `${card.id}-scale`;
  followAddress((query) => (chosen = query.has(key) ? query.get(key) === "log" : null));
  addEventListener("popstate", changed);
  const onclick = () => {
    chosen = !shown;
    writeAddress(key, chosen ? "log" : "linear");
    changed();
  };
  const button = h(
    "button",
    { class: "button quiet small", type: "button", title: "Logarithmic scale", onclick },
    "Log",
  );
  part(card, "tools").append(button);
  return (suited) => {
    shown = chosen ?? suited;
    button.setAttribute("aria-pressed", shown);
    return shown;
  };
}
