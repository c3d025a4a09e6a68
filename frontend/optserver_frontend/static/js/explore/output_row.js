/** One output: its prediction for the design, how well it is predicted, and its slices on one axis. */
import { formatNumber, withUnit } from "../charts/numbers.js";
import { Scale, extent } from "../charts/scales.js";
import { h, refill } from "../dom.js";
import { limitsText } from "../run/designs.js";
import { PADDING, SliceChart } from "./slice_chart.js";
import { GOOD, ROUGH, confidence, isChoice, predictionTexts } from "./values.js";

const NOTABLE = 0.02; // of an output's spread

function qualityBadge({ is_exact, r_squared, error }) {
  if (is_exact) return h("span", { class: "badge", title: "It follows from the variables." }, "Exact");
  if (r_squared === null) return h("span", { class: "badge warning" }, "Too few results to test");
  const [kind, word] =
    r_squared >= GOOD ? ["good", "Good"] : r_squared >= ROUGH ? ["warning", "Rough"] : ["bad", "Poor"];
  const title = `On results far from those that it learned from, the model misses by about ${formatNumber(error, 2)}.`;
  return h(
    "span",
    { class: `badge ${kind}`, title },
    `${word} fit, R² ${(Math.floor(100 * r_squared + 1e-4) / 100).toFixed(2)}`,
  );
}

/** The least and the greatest value, unless a few lie far beyond the others. */
function findBulk(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const skipped = Math.floor(sorted.length / 7);
  const [low, high] = [sorted[skipped], sorted.at(-1 - skipped)];
  return [Math.max(sorted[0], 1.5 * low - 0.5 * high), Math.min(sorted.at(-1), 1.5 * high - 0.5 * low)];
}

export class OutputRow {
  here = { mean: NaN, std: 0 };
  scale = new Scale({}, [0, 1]);
  /** @type {{value: number, label: string}[]} */
  ticks = [];
  /** The axis only grows while sliders move, so that the eye can follow the curves. */
  #reached = [];

  /** @param {import("./state.js").ExploreState} state */
  constructor(state, name) {
    this.state = state;
    this.name = name;
    this.output = state.describe(name);
    this.head = h("div", { class: "slice-head", "data-output": name });
    this.charts = new Map(state.free.map((one) => [one.column, new SliceChart(h("div"), state, this, one)]));
  }

  get elements() {
    return [this.head, ...[...this.charts.values()].map((chart) => chart.element)];
  }

  get quality() {
    return this.state.summaries[this.name]?.quality;
  }

  resetAxis() {
    this.#reached = [];
  }

  remove() {
    for (const element of this.elements) element.remove();
    for (const chart of this.charts.values()) chart.remove();
  }

  /** @param {{column: number, values: number[], of: (all: number[]) => number[]}[]} slices */
  show(slices) {
    const predicted = this.state.sliced.outputs[this.name];
    if (!predicted) return;
    const [means, stds] = predicted;
    this.here = { mean: means[0], std: stds[0] };
    for (const chart of this.charts.values()) chart.slice = null;
    for (const { column, values, of } of slices) {
      this.charts.get(column).slice = { values, means: of(means), stds: of(stds) };
    }
    this.#fitAxis();
    this.#showHead();
    for (const chart of this.charts.values()) chart.redraw();
  }

  /** Guesses can run far off, and so can the end of a slice. Either would flatten all the rest. */
  #fitAxis() {
    const { mean, std } = this.here;
    const reach = 3 * (this.quality?.spread ?? Infinity);
    const believed = [...this.charts.values()].flatMap(({ slice, variable }) => {
      const isBelieved = (value, k) =>
        value !== null && Math.abs(value - mean) <= reach && confidence(slice.stds[k], this.quality) > 0;
      const values = slice?.means.filter(isBelieved) ?? [];
      return isChoice(variable) ? values : findBulk(values);
    });
    const [low, high] = extent([believed, [mean - 2 * std, mean + 2 * std]]);
    const limits = (this.output.limits ?? []).filter((at) => at !== null && at > 2 * low - high && at < 2 * high - low);
    this.#reached = extent([this.#reached, [low, high], limits]);
    this.scale = new Scale({}, [this.#reached[0], this.#reached[1]]);
    this.ticks = this.scale.ticks(3);
  }

  #showHead() {
    const { name, output, quality, state } = this;
    const { mean, std } = this.here;
    const [value, range] = predictionTexts(mean, std);
    const result = state.sliced.solved?.values[name];
    const before = state.start.values?.[name];
    const change =
      before && mean !== null && !state.isAtStart && (100 * ((result ?? mean) - before)) / Math.abs(before);
    const prediction = `${quality?.is_exact ? "=" : "≈"} ${value}`;
    const kind = `predicted ${confidence(std, quality) ? "" : "is-guess"}`;
    const isWorthShowing = result == null || std > NOTABLE * quality?.spread; // beside a result, only with noise
    const share = this.scale.between(1, 0);
    const ticks = this.ticks.map((tick) => {
      const label = h("span", {}, tick.label);
      label.style.top = `calc(${PADDING}px + ${share.pixel(tick.value)} * (100% - ${2 * PADDING}px))`;
      return label;
    });
    refill(
      this.head,
      h("h2", {}, withUnit(output)),
      h("span", { class: "muted" }, [output.goal, limitsText(output)].filter(Boolean).join(", ")),
      result != null && h("strong", { class: "solved" }, `● ${formatNumber(result, 6)}`),
      isWorthShowing &&
        h("span", { class: kind }, result == null ? h("strong", {}, prediction) : prediction, std > 0 && ` ${range}`),
      change
        ? h(
            "span",
            { class: result == null ? kind : "muted" },
            `${change > 0 ? "+" : ""}${formatNumber(change, 2)}% from the start`,
          )
        : null,
      quality && qualityBadge(quality),
      h("div", { class: "ticks", "aria-hidden": "true" }, ticks),
    );
  }
}
