/** The controls in the heading of a chart's card (run/parts/chart.html). */
import { h, part } from "../dom.js";

/** Adds a list of names to a chart card's tools, unless there is only one. @returns {() => number} The chosen index. */
export function addChooser(card, label, names, changed, first = 0) {
  const select = h(
    "select",
    { "aria-label": label, onchange: changed },
    names.map((name) => h("option", {}, name)),
  );
  select.selectedIndex = first;
  select.addEventListener("pointerenter", () => (select.title = select.value));
  if (names.length > 1) part(card, "tools").append(h("label", { class: "tool" }, label.length === 1 && label, select));
  return () => select.selectedIndex;
}

/** Adds a Log button to a chart card's tools. @returns {(suited: boolean) => boolean} Until it is pressed, `suited`. */
export function addLogSwitch(card, changed) {
  let [chosen, shown] = [null, false];
  const onclick = () => {
    chosen = !shown;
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
