/** The selected designs as the columns of a table, with their curves overlaid. */
import { withUnit } from "../charts/numbers.js";
import { paced } from "../charts/pacing.js";
import { SERIES_COLOURS } from "../charts/surface.js";
import { h, part, refill } from "../dom.js";
import { designCurves } from "./design_curves.js";
import { changeElement, limitsText, shortlistButton, standingBadge, violates } from "./designs.js";
import { estimateText } from "./noise.js";
import { designPictures } from "./pictures.js";
import { valueText } from "./points.js";

const COLOURS = SERIES_COLOURS.filter((colour) => colour !== "orange"); // which is the target's

function heading(store, { number, colour }) {
  const swatch = h("i", { class: "swatch" });
  swatch.style.background = `var(--chart-${colour})`;
  const link = h(
    "a",
    { href: store.evaluationUrl(number) },
    number === store.baseline ? "Baseline" : `Evaluation ${number}`,
  );
  return h(
    "th",
    { class: "num", scope: "col" },
    swatch,
    link,
    " ",
    standingBadge(store, number),
    shortlistButton(store, number),
  );
}

function table(store, designs) {
  const cell = (column, { number }) =>
    h(
      "td",
      { class: "num" },
      violates(store, column, number) && [h("span", { class: "badge bad" }, "violated"), " "],
      store.estimate(column, number) && [
        estimateText(store.estimate(column, number)),
        h("small", { class: "muted" }, "measured"),
        " ",
      ],
      valueText(column, column.values[number - 1]),
      changeElement(store, column, number),
    );
  const name = (column) =>
    h(
      "th",
      { scope: "row" },
      withUnit(column),
      h("span", { class: "muted small" }, ` ${column.goal ?? ""} ${limitsText(column)}`),
    );
  const input = ({ number }) =>
    h("td", { class: "num" }, h("a", { href: store.evaluationUrl(number, "input") }, "Download"));
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        h("th", {}, "Design"),
        designs.map((design) => heading(store, design)),
      ),
    ),
    h(
      "tbody",
      {},
      store.columns.map((column) =>
        h(
          "tr",
          {},
          name(column),
          designs.map((design) => cell(column, design)),
        ),
      ),
      store.isMember && h("tr", {}, h("th", { scope: "row" }, "Solver input"), designs.map(input)),
    ),
  );
}

export function mountSideBySide(card, store) {
  const showCurves = designCurves(part(card, "curves"), store);
  const showPictures = designPictures(part(card, "pictures"), store);
  const ask = paced(card, () => {
    const designs = store.selected.slice(0, COLOURS.length).map((number, k) => ({ number, colour: COLOURS[k] }));
    const withBaseline = store.baseline > 0 && !designs.some(({ number }) => number === store.baseline);
    refill(
      part(card, "table"),
      table(store, withBaseline ? [{ number: store.baseline, colour: "faint" }, ...designs] : designs),
    );
    const { length } = store.selected;
    const left = length > designs.length ? `The first ${designs.length} of ${length}. ` : "";
    refill(part(card, "remark"), left, store.baseline > 0 && "Changes are from the baseline.");
    showPictures([...(withBaseline ? [store.baseline] : []), ...designs.map(({ number }) => number)]);
    showCurves(designs);
  });
  const update = () => {
    card.hidden = store.selected.length < 2;
    ask();
  };
  store.on("selection evaluations shortlist", update);
  update();
}
