/** Charts whose points are evaluations: one set of markers, tooltips and clicks for all of them. */
import { Chart } from "../charts/chart.js";
import { formatNumber, withUnit } from "../charts/numbers.js";
import { extent, suitsLog } from "../charts/scales.js";
import { FAILED, OK, PRUNED } from "./store.js";

/**
 * A chart in a card that follows the store, and on which a click selects.
 * @param {HTMLElement} card @param {import("./store.js").Store} store
 * @param {() => import("../charts/chart.js").Plot} plot
 */
export function storeChart(card, store, plot) {
  const chart = new Chart(card.querySelector(".chart"), {
    label: card.querySelector("h2").textContent,
    onPick: (number, event) => store.pick(number, event),
    onOpen: (number) => location.assign(store.evaluationUrl(number)),
  });
  store.on("evaluations selection filters", () => chart.redraw());
  chart.show(plot);
  return chart;
}

/** @param {import("./store.js").Column} column @returns {import("../charts/scales.js").Axis} */
export function axisOf(column, log = false) {
  const title =
    withUnit(column) + ({ minimize: ", lower is better", maximize: ", higher is better" }[column.goal] ?? "");
  if (!column.choices) return { title, shortTitle: withUnit(column), log, whole: column.type === "integer" };
  const format = (index) => String(column.choices[index] ?? "");
  return { title, format, whole: true, min: -0.5, max: column.choices.length - 0.5 };
}

/** A value as a user reads it: a choice by its name. */
export function valueText({ choices, lower, upper }, value) {
  if (choices) return String(choices[value] ?? "–");
  // A variable with a narrow range far from 0 needs more digits to show any difference.
  const alike = upper > lower ? Math.log10(Math.abs(upper) / (upper - lower)) : 0;
  return formatNumber(value, Math.min(Math.max(Math.ceil(alike) + 3, 5), 17));
}

const LOOKS = {
  hidden: { colour: "faint", size: 2, alpha: 0.5, guide: true },
  excluded: { label: "Excluded", colour: "muted", shape: "cross", guide: true },
  cheap: { label: "Cheaper level", colour: "green", size: 2.2, alpha: 0.5 },
  failed: { label: "Failed", colour: "red", shape: "cross", alpha: 0.8 },
  infeasible: { label: "Infeasible", colour: "muted", shape: "ring", size: 2.6, alpha: 0.7 },
  pruned: { label: "Pruned", colour: "purple", shape: "cross" },
  feasible: { label: "Evaluated", colour: "blue", alpha: 0.55 },
  outlier: { label: "Outlier", colour: "red", shape: "diamond", size: 4.5 },
  front: { label: "Front", colour: "orange", size: 4 },
  baseline: { label: "Baseline", colour: "text", shape: "diamond", size: 5.5 },
  selected: { colour: "text", shape: "ring", size: 7.5, guide: true },
};

/**
 * A series for each standing of the evaluations that have both coordinates. The axes follow those that the filters
 * let through, so filtering zooms in.
 * @param {import("./store.js").Store} store
 * @param {(row: number) => number} x @param {(row: number) => number} y
 * @param {{pinFailures?: boolean}} [options] Draws failures, which have no y, along the bottom.
 * @returns {Record<string, import("../charts/marks.js").Series>}
 */
export function evaluationSeries(store, x, y, { pinFailures = false } = {}) {
  const { status, excluded, feasible, fidelity } = store.rows;
  const { passing, front } = store;
  const { outliers } = store.noise;
  /** @type {Record<string, any>} */
  const series = {};
  for (const [kind, look] of Object.entries(LOOKS)) {
    const ids = [];
    series[kind] = { type: "points", ...look, x: [], y: [], ids, describe: (i) => store.describe(ids[i]) };
  }
  const add = (one, row) => {
    const [across, up] = [x(row), y(row)];
    if (Number.isNaN(across) || (Number.isNaN(up) && !one.pinned)) return;
    one.x.push(across);
    one.y.push(up);
    one.ids.push(row + 1);
  };
  if (store.run.fidelities.length === 2) series.cheap.label = store.run.fidelities[1];
  if (pinFailures) series.failed.pinned = series.pruned.pinned = "bottom";
  if (store.objectives.length === 1) series.front.label = "Best";
  if (store.objectives.length > 1) series.feasible.label = "Dominated";
  for (let row = 0; row < store.count; row++) {
    if (status[row] !== OK && status[row] !== FAILED && status[row] !== PRUNED) continue;
    if (!passing[row]) add(series.hidden, row);
    else if (excluded[row]) add(series.excluded, row);
    else if (status[row] === FAILED) add(series.failed, row);
    else if (fidelity[row]) add(series.cheap, row);
    else if (outliers.has(row + 1) && !front.has(row + 1)) add(series.outlier, row);
    else if (status[row] === PRUNED) add(series.pruned, row);
    else if (!feasible[row]) add(series.infeasible, row);
    else add(front.has(row + 1) ? series.front : series.feasible, row);
  }
  if (store.baseline && passing[store.baseline - 1]) add(series.baseline, store.baseline - 1);
  for (const number of store.selected) add(series.selected, number - 1);
  return series;
}

/** Whether a log scale would show one coordinate of these series better. */
export function seriesSuitLog(series, key) {
  return suitsLog(...series.filter((one) => !one.guide).map((one) => one[key]));
}

/** Which axes of a scatter are logarithmic: those that suit it or, if the user asks and none does, all that can be. */
export function logAxes(series, isLog) {
  const suited = ["x", "y"].map((key) => seriesSuitLog(series, key));
  if (!isLog(suited.includes(true))) return [false, false];
  return ["x", "y"].map((key, k) => (suited.includes(true) ? suited[k] : extent(series.map((one) => one[key]))[0] > 0));
}

/** What a chart of results says while it has none. */
export function whyEmpty(store) {
  if (store.isFiltered) return "No result passes the filters.";
  if (store.run.state === "running") return "Results appear here as they come in.";
  const { status, fidelity } = store.rows;
  if (status.some((each, row) => each === OK && !fidelity[row]))
    return "Every result is excluded, or outside the bounds.";
  if (status.includes(OK))
    return `No evaluation has succeeded at ${store.run.fidelities[0]}, the fidelity that counts.`;
  return store.count ? "No evaluation has succeeded." : "Nothing has been evaluated yet.";
}
