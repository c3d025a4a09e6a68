/** The card of one design: the selected one, else the best. */
import { formatNumber } from "../charts/numbers.js";
import { paced } from "../charts/pacing.js";
import { Scale } from "../charts/scales.js";
import { h, part, refill } from "../dom.js";
import { designCurves } from "./design_curves.js";
import {
  changeElement,
  featured,
  hasBaselineResult,
  limitsText,
  shortlistButton,
  standingBadge,
  violates,
} from "./designs.js";
import { estimateText } from "./noise.js";
import { designPictures } from "./pictures.js";
import { valueText, whyEmpty } from "./points.js";
import { CANCELLED, FAILED, OK, PRUNED } from "./store.js";

const MOST_VARIABLES = 60;

function baselineCell(store, column) {
  const look = violates(store, column, store.baseline)
    ? { class: "num bad", title: "The baseline violates this constraint" }
    : { class: "num muted" };
  return h("td", look, formatNumber(store.rankValue(column, store.baseline), 5));
}

function outputsTable(store, number) {
  const compared = hasBaselineResult(store) && number !== store.baseline;
  const value = (column) => {
    const [measured, estimate] = [formatNumber(column.values[number - 1], 5), store.estimate(column, number)];
    if (!estimate) return `${measured} ${column.unit}`;
    const [mean, std] = estimateText(estimate).split(" ± ");
    const parts = [mean, `± ${std} ${column.unit}`].flatMap((text) => [h("span", { class: "nowrap" }, text), " "]);
    return h("div", { class: "estimate" }, parts, h("div", { class: "muted small" }, `measured ${measured}`));
  };
  const headings = ["Value", ...(compared ? ["Baseline", "Change"] : [])];
  const kinds = store.objectives.length ? ["objective", "constraint"] : ["constraint", "output"];
  const row = (column) =>
    h(
      "tr",
      {},
      h(
        "th",
        { scope: "row" },
        column.name,
        h("span", { class: "muted small" }, ` ${limitsText(column).replaceAll(/([≥≤=]) /g, "$1\u00a0")}`),
        violates(store, column, number) && [" ", h("span", { class: "badge bad" }, "violated")],
      ),
      h("td", { class: "num" }, value(column)),
      compared && baselineCell(store, column),
      compared && h("td", { class: "num" }, changeElement(store, column, number, "span")),
    );
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        h("th", {}, "Output"),
        headings.map((text) => h("th", { class: "num" }, text)),
      ),
    ),
    h("tbody", {}, store.columns.filter((column) => kinds.includes(column.kind)).map(row)),
  );
}

/** Where a variable lies between its bounds, with a tick for the baseline. */
function gauge(store, column, number) {
  if (column.choices) return null; // its name takes the room
  if (column.lower === column.upper) return h("dd");
  const scale = new Scale({ log: column.log, min: column.lower, max: column.upper }, [0, 1]).between(0, 100);
  const mark = (at, kind) => {
    const element = h("i", { class: kind });
    element.style.left = `${Math.min(Math.max(scale.pixel(column.values[at - 1]), 0), 100)}%`;
    return element;
  };
  const title = `Bounds: ${formatNumber(column.lower)} to ${formatNumber(column.upper)}`;
  return h("dd", { class: "gauge", title }, store.baseline > 0 && mark(store.baseline, "before"), mark(number, ""));
}

function variableList(store, number) {
  const shown = store.columns.filter((column) => column.kind === "variable").slice(0, MOST_VARIABLES);
  const entry = (column) => [
    h("dt", { title: column.name }, column.name),
    gauge(store, column, number),
    h(
      "dd",
      { class: column.choices ? "num choice" : "num" },
      `${valueText(column, column.values[number - 1])} ${column.unit}`,
    ),
  ];
  const more = store.variables.length - shown.length;
  return [
    h("dl", { class: "variable-list" }, shown.map(entry)),
    more > 0 && h("p", { class: "caption" }, `Open it for ${more} more variables.`),
  ];
}

/** Whether the featured design stands in for a front that is still empty. */
const isClosest = (store) => store.objectives.length > 0 && !store.front.size;

function values(store, number, isSelected) {
  const status = store.rows.status[number - 1];
  if (status === FAILED) return h("p", { class: "notice error lines" }, store.rows.reason[number - 1]);
  if (status === CANCELLED) return h("p", { class: "notice" }, "It was cancelled before it had a result.");
  if (status === PRUNED) return h("p", { class: "notice lines" }, `It was pruned ${store.rows.reason[number - 1]}.`);
  if (status !== OK) return h("p", { class: "notice" }, "It has no result yet.");
  const closest = !isSelected && isClosest(store);
  return [
    closest && h("p", { class: "notice warning" }, "None feasible yet. This design comes closest."),
    store.rows.fidelity[number - 1] > 0 &&
      h(
        "p",
        { class: "notice" },
        `These values are of ${store.level(number)}. Only ${store.run.fidelities[0]} counts.`,
      ),
    outputsTable(store, number),
    noiseCaption(store, number),
  ];
}

function noiseCaption(store, number) {
  const { estimates, repeats } = store.noise;
  const first = repeats.get(number) ?? number;
  const twins = [first, ...[...repeats.keys()].filter((later) => repeats.get(later) === first)];
  const others = twins.filter((twin) => twin !== number);
  const sentences = [
    estimates.has(number) &&
      "The solver is noisy, so designs are ranked by a model's estimate, ± one standard deviation.",
    others.length > 0 && `The same design is also evaluation${others.length > 1 ? "s" : ""} ${others.join(", ")}.`,
  ].filter(Boolean);
  return sentences.length > 0 && h("p", { class: "card-body muted small" }, sentences.join(" "));
}

export function mountDesign(card, store) {
  const showCurves = designCurves(part(document.getElementById("fit") ?? card, "curves"), store);
  const showPictures = designPictures(part(card, "pictures"), store);
  const usual = ["First result", "Best design"][store.objectives.length] ?? "Balanced design";
  const ask = paced(card, () => {
    const selected = store.selected.at(-1);
    const number = selected ?? featured(store);
    refill(
      card.querySelector("h2"),
      selected ? "Selected design" : number && isClosest(store) ? "Closest design" : usual,
    );
    refill(
      part(card, "tools"),
      number > 0 && [
        standingBadge(store, number),
        h("a", { class: "small", href: store.evaluationUrl(number) }, `Evaluation ${number}`),
        shortlistButton(store, number),
      ],
    );
    refill(
      part(card, "values"),
      number ? values(store, number, selected) : h("p", { class: "empty" }, whyEmpty(store)),
    );
    refill(part(card, "variables"), number > 0 && variableList(store, number));
    showPictures(number ? [number] : []);
    showCurves(number ? [{ number, colour: "blue" }] : []);
  });
  store.on("run evaluations selection shortlist", ask);
  ask();
}
