/**
 * A chart with two axes and a legend.
 *
 *     const chart = new Chart(element, { label: "Convergence" });
 *     chart.show({ x: { title: "Evaluations" }, y: { title: "drag", log: true },
 *                  series: [{ type: "line", x, y, colour: "blue", label: "Best" }] });
 *
 * @typedef {object} Plot
 * @property {import("./scales.js").Axis} x
 * @property {import("./scales.js").Axis} y
 * @property {import("./marks.js").Series[]} series Later ones lie on top.
 * @property {boolean} [equal] One unit is as long on both axes.
 * @property {string} [empty] Shown when no series has a point.
 */
import { paintKey, paintSeries } from "./marks.js";
import { formatNumber } from "./numbers.js";
import { Scale, extent } from "./scales.js";
import { Surface, colours, fitted } from "./surface.js";

const REACH = 14; // pixels from which the pointer finds a point
const LEGEND_LINE = 16;

export class Chart extends Surface {
  /** @type {Plot | (() => Plot)} */
  #source = { x: {}, y: {}, series: [], empty: "Loading…" };
  #placed = [];

  /** @param {Plot | (() => Plot)} plot A function is called at each draw, and so only while the chart is in view. */
  show(plot) {
    this.#source = plot;
    this.redraw();
  }

  paint(context, width, height) {
    /** The plot as last drawn. */
    const plot = (this.plot = typeof this.#source === "function" ? this.#source() : this.#source);
    const series = plot.series.filter((one) => one.x.length);
    const data = series.filter((one) => !one.guide);
    this.#placed = [];
    if (!data.length) return plot.empty ?? "Nothing to show yet.";

    const x = new Scale(
      plot.x,
      extent(
        data.map((one) => one.x),
        plot.x.log,
      ),
    );
    const heights = data.flatMap((one) => (one.pinned ? [] : [one.y, one.low ?? []]));
    const y = new Scale(plot.y, extent(heights, plot.y.log), data.some((one) => one.pinned) ? 0.08 : 0.05);
    const box = { top: paintLegend(context, series, width) + 6, bottom: height - 34, right: width - 10 };
    const yTicks = () => y.ticks(Math.max((box.bottom - box.top) / 42, 2));
    box.left = 26 + Math.max(22, ...yTicks().map((tick) => context.measureText(tick.label).width));
    if (plot.equal) equalize(x, y, box);
    x.between(box.left, box.right);
    y.between(box.bottom, box.top);
    paintAxes(context, box, x, y, x.ticks(Math.max((box.right - box.left) / 80, 2)), yTicks());

    context.beginPath();
    context.rect(box.left, box.top - 4, width - box.left, box.bottom - box.top + 4);
    context.clip();
    for (const one of series) {
      const placed = { ...place(one, x, y, box), width, height, series: one };
      paintSeries(context, one, placed, colours()[one.colour]);
      if (!one.guide) this.#placed.push(placed);
    }
  }

  targetAt(x, y) {
    let [nearest, least] = [null, REACH ** 2];
    for (const placed of this.#placed) {
      const { xs, ys, series } = placed;
      for (let i = 0; i < xs.length; i++) {
        const inBar = series.type === "bars" && Math.abs(xs[i] - x) <= (placed.unit * (series.size ?? 1)) / 2;
        const distance = inBar ? 0 : (xs[i] - x) ** 2 + (ys[i] - y) ** 2 + (series.ids ? 0 : 30);
        if (distance <= least) [nearest, least] = [[placed, i], distance];
      }
    }
    return nearest && this.#target(...nearest);
  }

  /** From the topmost series down; where some can be picked, only those. */
  targets() {
    const pickable = this.#placed.filter((placed) => placed.series.ids);
    const walked = (pickable.length ? pickable : this.#placed).toReversed();
    const at = (index) => {
      for (const placed of walked) {
        if (index < placed.xs.length) return this.#target(placed, index);
        index -= placed.xs.length;
      }
    };
    return { at, length: walked.reduce((sum, placed) => sum + placed.xs.length, 0) };
  }

  #target({ xs, ys, series }, i) {
    const coordinate = (key) => `${this.plot[key].title}: ${(this.plot[key].format ?? formatNumber)(series[key][i])}`;
    const lines = series.describe?.(i) ?? [series.label, coordinate("x"), coordinate("y")].filter(Boolean);
    return { x: xs[i], y: ys[i], id: series.ids?.[i], lines };
  }
}

function place(series, x, y, box) {
  const pixels = (values, scale) => {
    const found = new Float32Array(values.length);
    for (let i = 0; i < values.length; i++) found[i] = scale.pixel(values[i] ?? NaN);
    return found;
  };
  const xs = pixels(series.x, x);
  const ys = series.pinned ? xs.map(() => box.bottom - 6) : pixels(series.y, y);
  const lows = series.low ? pixels(series.low, y) : series.type === "bars" && xs.map(() => box.bottom);
  return { xs, ys, lows, unit: Math.abs(x.pixel(1) - x.pixel(0)) };
}

function equalize(x, y, box) {
  const ratio = (x.end - x.start) / (box.right - box.left) / ((y.end - y.start) / (box.bottom - box.top));
  if (ratio > 1) y.stretch(ratio);
  else x.stretch(1 / ratio);
}

/** @returns {number} The height that it took. */
export function paintLegend(context, series, width) {
  const labelled = series.filter((one) => one.label);
  let [x, y] = [4, LEGEND_LINE / 2];
  context.textBaseline = "middle";
  for (const one of labelled) {
    const label = fitted(context, one.label, 220);
    const length = context.measureText(label).width + 30;
    if (x > 4 && x + length - 10 > width) [x, y] = [4, y + LEGEND_LINE];
    paintKey(context, one, x, y, colours()[one.colour]);
    context.fillStyle = colours().muted;
    context.fillText(label, x + 18, y);
    x += length;
  }
  return labelled.length ? y + LEGEND_LINE / 2 : 2;
}

export function paintAxes(context, box, x, y, xTicks, yTicks) {
  const { grid, muted, text } = colours();
  context.fillStyle = grid;
  for (const { value } of yTicks) context.fillRect(box.left, Math.round(y.pixel(value)), box.right - box.left, 1);
  for (const { value } of xTicks) context.fillRect(Math.round(x.pixel(value)), box.top, 1, box.bottom - box.top + 3);
  context.fillRect(box.left, box.bottom, box.right - box.left, 1);

  Object.assign(context, { fillStyle: muted, textAlign: "right", textBaseline: "middle" });
  for (const { value, label } of yTicks) context.fillText(label, box.left - 6, y.pixel(value));
  context.textAlign = "center";
  for (const { value, label } of xTicks) {
    const furthest = box.right + 10 - context.measureText(label).width / 2;
    context.fillText(label, Math.min(x.pixel(value), furthest), box.bottom + 11);
  }

  context.fillStyle = text;
  context.fillText(fitTitle(context, x.axis, box.right - box.left), (box.left + box.right) / 2, box.bottom + 27);
  context.save();
  context.translate(8, (box.top + box.bottom) / 2 + 10); // it may reach below the axis, but not into the legend
  context.rotate(-Math.PI / 2);
  context.fillText(fitTitle(context, y.axis, box.bottom - box.top + 30), 0, 0);
  context.restore();
}

/** @param {CanvasRenderingContext2D} context @param {import("./scales.js").Axis} axis @param {number} room */
function fitTitle(context, { title, shortTitle = title }, room) {
  return context.measureText(title).width <= room ? title : fitted(context, shortTitle, room);
}
