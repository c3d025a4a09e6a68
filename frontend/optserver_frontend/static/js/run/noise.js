/** What a run's results are ranked by when its solver is noisy, or sometimes plainly wrong. The server decides it. */
import { formatNumber } from "../charts/numbers.js";

/** @typedef {{mean: number, std: number}} Estimate */

export class Noise {
  constructor({ estimated = [], means = [], stds = [], withheld = [], outliers = [], repeats = [] } = {}) {
    /** @type {Map<number, Estimate[]>} By an evaluation's number: one for each objective. */
    this.estimates = new Map(
      estimated.map((number, i) => [number, means[i].map((mean, k) => ({ mean, std: stds[i][k] }))]),
    );
    /** @type {Set<number>} Feasible evaluations that may not lead. */
    this.withheld = new Set(withheld);
    /** @type {Set<number>} */
    this.outliers = new Set(outliers);
    /** @type {Map<number, number>} For a repeat: the first evaluation of its design. */
    this.repeats = new Map(repeats);
  }

  get isEstimated() {
    return this.estimates.size > 0;
  }
}

/** @param {Estimate} estimate @returns {string} "1.23 ± 0.45", to the second digit of the uncertainty. */
export function estimateText({ mean, std }) {
  const place = Math.floor(Math.log10(std)) - 1;
  const rounded = Math.round(mean / 10 ** place) * 10 ** place;
  const digits = rounded ? Math.floor(Math.log10(Math.abs(rounded))) - place + 1 : 1;
  return `${formatNumber(rounded, Math.min(Math.max(digits, 1), 15))} ± ${formatNumber(std, 2)}`;
}

/**
 * A cross for each design, one standard deviation long to either side.
 * @param {number[]} numbers @param {(number: number) => Estimate} x @param {(number: number) => Estimate} y
 * @returns {import("../charts/marks.js").Series[]}
 */
export function estimateSeries(numbers, x, y) {
  const places = numbers.map((number) => [x(number), y(number)]);
  const across = places.flatMap(([{ mean, std }]) => [mean - std, mean + std, NaN, mean, mean, NaN]);
  const up = places.flatMap(([, { mean, std }]) => [mean, mean, NaN, mean - std, mean + std, NaN]);
  const [xs, ys] = [0, 1].map((k) => places.map((place) => place[k].mean));
  return [
    { type: "line", x: across, y: up, colour: "orange", size: 1.2, guide: true },
    { type: "points", label: "Estimate", x: xs, y: ys, colour: "orange", shape: "ring", size: 4, guide: true },
  ];
}
