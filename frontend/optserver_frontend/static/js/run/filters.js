/** The bar that shows and sets the filters and the selection. */
import { formatCount, withUnit } from "../charts/numbers.js";
import { paced } from "../charts/pacing.js";
import { byId, fill, h, part, refill } from "../dom.js";
import { valueText } from "./points.js";

export function setRange(store, name, bounds) {
  const ranges = new Map(store.filters.ranges);
  if (bounds) ranges.set(name, bounds);
  else ranges.delete(name);
  store.filter({ ranges });
}

function rangeText(column, [low, high]) {
  if (column.choices) return `${column.name}: ${column.choices.filter((_, k) => k >= low && k <= high).join(", ")}`;
  const [from, to] = [valueText(column, low), valueText(column, high)];
  if (low === -Infinity) return `${column.name} ≤ ${to}`;
  return high === Infinity ? `${column.name} ≥ ${from}` : `${column.name}: ${from} to ${to}`;
}

function mountRangeDialog(dialog, store) {
  const form = dialog.querySelector("form");
  const { column: chooser, low, high, choice } = form.elements;
  const chosen = () => store.columns[chooser.selectedIndex];
  const showEnds = () => {
    const { name, choices } = chosen();
    [low.value, high.value] = (store.filters.ranges.get(name) ?? [NaN, NaN]).map((end) =>
      Number.isFinite(end) ? end : "",
    );
    fill(
      choice,
      choices?.map((value) => h("option", {}, String(value))),
    );
    [part(form, "ends").hidden, part(form, "choice").hidden] = [Boolean(choices), !choices];
  };
  const offerColumns = () =>
    chooser.append(...store.columns.slice(chooser.length).map((column) => h("option", {}, withUnit(column))));
  offerColumns();
  store.on("columns", offerColumns);
  chooser.addEventListener("change", showEnds);
  document.querySelector(`[data-open="${dialog.id}"]`).addEventListener("click", showEnds);
  form.addEventListener("submit", () => {
    const ends = [low.value ? Number(low.value) : -Infinity, high.value ? Number(high.value) : Infinity].sort(
      (a, b) => a - b,
    );
    const bounds = chosen().choices ? [choice.selectedIndex, choice.selectedIndex] : ends;
    setRange(store, chosen().name, bounds.some(Number.isFinite) && bounds);
  });
}

export function mountFilters(bar, store) {
  const only = bar.querySelector("select");
  const chip = (text, onclick) =>
    h("button", { class: "button small chip", type: "button", title: "Clear", onclick }, text);
  const ask = paced(bar, () => {
    const { selection, filters, passing, count } = store;
    only.value = filters.only;
    refill(
      part(bar, "chips"),
      selection.length > 1 && h("a", { class: "small", href: "#side-by-side" }, "Side by side"),
      selection.length > 0 &&
        chip(selection.length > 1 ? `${selection.length} selected` : `Evaluation ${selection[0]}`, () =>
          store.select([]),
        ),
      [...filters.ranges].map(([name, bounds]) =>
        chip(rangeText(store.column(name), bounds), () => setRange(store, name, null)),
      ),
    );
    refill(
      part(bar, "count"),
      store.isFiltered && `${formatCount(passing.reduce((sum, one) => sum + one, 0))} of ${formatCount(count)}`,
    );
  });
  only.addEventListener("change", () => store.filter({ only: only.value }));
  store.on("selection filters evaluations", ask);
  ask();
  mountRangeDialog(byId("range-dialog"), store);
  for (const control of bar.querySelectorAll(":disabled")) control.disabled = false;
}
