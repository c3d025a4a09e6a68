/** Which design to show when none is chosen, and how a design stands beside the baseline and the limits. */
import { formatNumber, formatShare } from "../charts/numbers.js";
import { extent } from "../charts/scales.js";
import { h } from "../dom.js";
import { OK } from "./store.js";

/**
 * @returns {number} The best, or the middle of the front, or the least infeasible design; with no objective, the
 * first result. 0 if none has succeeded.
 */
export function featured(store) {
  const rows = [...store.front].map((number) => number - 1);
  if (rows.length) {
    // The design whose worst objective is the least bad, each measured across the front.
    const shares = store.objectives.map((objective) => {
      const value = (row) => store.rankValue(objective, row + 1);
      const [low, high] = extent([rows.map(value)]);
      return (row) => (objective.goal === "maximize" ? high - value(row) : value(row) - low) / (high - low) || 0;
    });
    return leastBy(rows, (row) => Math.max(...shares.map((share) => share(row))));
  }
  const { status, excluded, violation, fidelity } = store.rows;
  if (!store.objectives.length) return status.subarray(0, store.count).indexOf(OK) + 1;
  const infeasible = [];
  for (let row = 0; row < store.count; row++)
    if (status[row] === OK && !excluded[row] && !fidelity[row] && violation[row] > 0) infeasible.push(row);
  return leastBy(infeasible, (row) => violation[row]);
}

function leastBy(rows, cost) {
  let [best, least] = [-1, Infinity];
  for (const row of rows) if (cost(row) < least) [best, least] = [row, cost(row)];
  return best + 1;
}

/** Whether the baseline has a result that changes can be measured from. */
export function hasBaselineResult({ rows, baseline }) {
  return rows.status[baseline - 1] === OK;
}

/** @returns {{text: string, tone: string} | null} A column's change from the baseline; in its own unit where that is 0. */
export function changeOf(store, column, number) {
  const [value, before] = [store.rankValue(column, number), store.rankValue(column, store.baseline)];
  const rise = value - before;
  if (Number.isNaN(rise) || number === store.baseline || column.choices) return null;
  const isComparable = hasBaselineResult(store) && !store.rows.fidelity[number - 1]; // it is of the last level
  if (!isComparable && column.kind !== "variable") return null;
  const size = before ? formatShare(Math.abs(rise / before)) : formatNumber(Math.abs(rise), 3);
  const tone = !column.goal || !rise ? "muted" : rise > 0 === (column.goal === "maximize") ? "good" : "bad";
  return { text: rise ? `${rise > 0 ? "+" : "−"}${size}` : "same", tone };
}

export function changeElement(store, column, number, tag = "small") {
  const change = changeOf(store, column, number);
  const title =
    { good: "Better than the baseline", bad: "Worse than the baseline" }[change?.tone] ?? "From the baseline";
  return change && h(tag, { class: change.tone, title }, change.text);
}

/** A feasible design violates nothing, though it may miss a constraint on variables by rounding. */
export function violates(store, { limits: [min, max] = [], values }, number) {
  const value = values[number - 1];
  return !store.rows.feasible[number - 1] && (value < (min ?? -Infinity) || value > (max ?? Infinity));
}

export function limitsText({ min, max, margin = 0 }) {
  if (margin) return `${limitsText({ min, max })}, margin ${formatNumber(margin)}`;
  if (min != null && min === max) return `= ${formatNumber(min, 6)}`;
  return [
    ["≥", min],
    ["≤", max],
  ]
    .flatMap(([sign, end]) => (end == null ? [] : `${sign} ${formatNumber(end, 6)}`))
    .join(", ");
}

/** @param {boolean} [withLevel] False where its fidelity already stands beside it. */
export function standingBadge(store, number, withLevel = true) {
  const standing = store.standing(number);
  const tone =
    { front: "warning", best: "warning", infeasible: "bad", outlier: "bad", "not allowed": "bad" }[standing] ??
    standing;
  const text = standing === "cheap" && !withLevel ? "ok" : store.standingText(number);
  return h("span", { class: `badge ${tone}` }, text);
}

/** A button that puts a design on the shortlist or takes it off; nothing for those who may not. */
export function shortlistButton(store, number) {
  const listed = store.shortlist.has(number);
  const attributes = {
    class: "button quiet small",
    type: "button",
    title: listed ? "On the shortlist" : "Put on the shortlist",
    "aria-label": `Shortlist evaluation ${number}`,
    "aria-pressed": String(listed),
    "data-steer": listed ? "unlist" : "shortlist",
    "data-evaluation": number,
  };
  return store.mayEdit && h("button", attributes, listed ? "★" : "☆");
}
