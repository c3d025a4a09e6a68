/** Parallel coordinates: an axis a column and a line a design. Dragging along an axis limits its range. */
import { paintLegend } from "../charts/chart.js";
import { formatCount } from "../charts/numbers.js";
import { Scale, extent, suitsLog } from "../charts/scales.js";
import { Surface, colours, fitted } from "../charts/surface.js";
import { part, refill } from "../dom.js";
import { setRange } from "./filters.js";
import { axisOf, whyEmpty } from "./points.js";
import { FAILED, OK } from "./store.js";

const MOST_AXES = 60;
const GAPS = [56, 100]; // pixels between axes, for short names and for long ones; a narrower chart scrolls
const MOST_SEGMENTS = 6000; // of one layer; more lines are thinned evenly
const GRIP = 12; // pixels beside an axis in which a drag limits it
const SIDE = 52;
/** @type {Record<string, Partial<import("../charts/marks.js").Series>>} */
const LAYERS = {
  hidden: { colour: "faint", alpha: 0.2 },
  cheap: { label: "Cheaper level", colour: "green", alpha: 0.15 },
  failed: { label: "Failed", colour: "red", alpha: 0.5, dashed: true },
  infeasible: { label: "Infeasible", colour: "muted", alpha: 0.3 },
  feasible: { label: "Feasible", colour: "blue", alpha: 0.4 },
  front: { label: "Front", colour: "orange", alpha: 0.9, size: 1.4 },
  baseline: { label: "Baseline", colour: "text", dashed: true, size: 1.2 },
  selected: { label: "Selected", colour: "text", size: 2.2 },
};

/** The rows of each layer. */
function layered(store) {
  const { status, feasible, excluded, fidelity } = store.rows;
  const { passing } = store;
  const rows = Object.fromEntries(Object.keys(LAYERS).map((layer) => [layer, []]));
  for (let row = 0; row < store.count; row++) {
    if ((status[row] !== OK && status[row] !== FAILED) || excluded[row]) continue;
    const standing =
      status[row] === FAILED
        ? "failed"
        : store.front.has(row + 1)
          ? "front"
          : fidelity[row]
            ? "cheap"
            : feasible[row]
              ? "feasible"
              : "infeasible";
    rows[passing[row] ? standing : "hidden"].push(row);
  }
  if (store.baseline) rows.baseline.push(store.baseline - 1);
  rows.selected = store.selected.map((number) => number - 1);
  return rows;
}

function scaleOf(store, column) {
  const { excluded } = store.rows;
  const values = column.values.subarray(0, store.count);
  const kept = excluded.includes(1) ? values.filter((_, row) => !excluded[row]) : values;
  const range = extent([kept, [column.lower, column.upper]]);
  return new Scale(axisOf(column, column.kind === "variable" ? column.log && range[0] > 0 : suitsLog(kept)), range, 0);
}

class Parallel extends Surface {
  #axes = [];
  #rows = [];
  #drag = null;

  constructor(card, store) {
    const onPick = (number, event) => this.#drag || store.pick(number, event);
    const onOpen = (number) => location.assign(store.evaluationUrl(number));
    super(card.querySelector(".chart"), { label: "Parallel coordinates", onPick, onOpen });
    this.card = card;
    this.store = store;
    this.chooseAxes();
    this.canvas.addEventListener("pointerdown", (event) => this.#grab(event));
    this.canvas.addEventListener("pointermove", (event) => this.#move(event));
    this.canvas.addEventListener("pointerup", () => this.#release());
    this.canvas.addEventListener("pointercancel", () => (this.#drag = null));
  }

  chooseAxes() {
    const varying = this.store.columns
      .filter((column) => !column.isConstant)
      .filter(
        (column) => column.kind !== "variable" || (column.choices?.length ?? column.upper - column.lower + 1) !== 1,
      );
    this.columns = varying.slice(0, MOST_AXES);
    this.leftOut = varying.length - MOST_AXES;
    const gap = Math.min(Math.max(GAPS[0], ...this.columns.map(({ name }) => 6.5 * name.length + 4)), GAPS[1]);
    this.element.style.minWidth = `${2 * SIDE + gap * (this.columns.length - 1)}px`;
  }

  paint(context, width, height) {
    const rows = layered(this.store);
    const layers = Object.entries(LAYERS)
      .map(([key, look]) => ({ ...look, type: "line", rows: rows[key] }))
      .filter((layer) => layer.rows.length);
    const front = layers.find((layer) => layer.rows === rows.front);
    if (front && this.store.objectives.length === 1) Object.assign(front, { label: "Best", size: 2.2 });
    [this.#axes, this.#rows] = [[], []];
    if (!layers.length) return whyEmpty(this.store);
    const top = paintLegend(context, layers, width) + 34;
    const gap = (width - 2 * SIDE) / Math.max(this.columns.length - 1, 1);
    this.#axes = this.columns.map((column, k) => ({
      column,
      x: SIDE + k * gap,
      scale: scaleOf(this.store, column).between(height - 10, top),
    }));
    const most = Math.ceil(MOST_SEGMENTS / this.columns.length);
    for (const layer of layers) {
      const stride = Math.ceil(layer.rows.length / most);
      const shown = layer.rows.filter((_, k) => k % stride === 0);
      this.#paintLines(context, layer, shown);
      if (layer.label) this.#rows.push(...shown);
    }
    for (const axis of this.#axes) this.#paintAxis(context, axis, Math.min(gap - 6, 2 * SIDE));
    const thinned = layers.some((layer) => layer.rows.length > most);
    refill(
      part(this.card, "caption"),
      this.leftOut > 0 && `The last ${formatCount(this.leftOut)} columns have no axis here. `,
      thinned &&
        `Up to ${formatCount(most)} lines of each colour are drawn, spread over the run. Filters apply to all designs.`,
    );
  }

  #paintLines(context, { colour = "text", alpha = 1, size = 1, dashed = false }, rows) {
    context.save();
    const crowding = Math.min(1, 10 / Math.sqrt(rows.length));
    Object.assign(context, {
      strokeStyle: colours()[colour],
      lineWidth: rows.length > 50 ? 1 : size,
      globalAlpha: alpha * crowding,
    });
    context.setLineDash(dashed ? [5, 4] : []);
    for (const row of rows) {
      context.beginPath();
      for (const { column, x, scale } of this.#axes) context.lineTo(x, scale.pixel(column.values[row])); // NaN is passed over
      context.stroke();
    }
    context.restore();
  }

  #paintAxis(context, { column, x, scale }, room) {
    const { text, muted, paper, blue } = colours();
    const [top, bottom] = [scale.last, scale.first];
    Object.assign(context, {
      fillStyle: text,
      strokeStyle: paper,
      lineWidth: 3,
      lineJoin: "round",
      textAlign: "center",
    });
    context.fillText(fitted(context, column.name, room), x, top - 25);
    context.fillStyle = muted;
    context.fillText(fitted(context, column.unit, room), x, top - 12);
    context.fillRect(Math.round(x), top, 1, bottom - top);
    context.textAlign = "right";
    for (const { value, label } of scale.ticks(column.choices ? 10 : 4)) {
      const [shown, y] = [fitted(context, label, room - 8), scale.pixel(value)];
      context.strokeText(shown, x - 5, y);
      context.fillText(shown, x - 5, y);
      context.fillRect(Math.round(x) - 3, Math.round(y), 3, 1);
    }
    const range = this.store.filters.ranges.get(column.name);
    if (!range) return;
    const [low, high] = range.map((end) => Math.min(Math.max(scale.pixel(end) || bottom, top), bottom));
    Object.assign(context, { fillStyle: blue, globalAlpha: 0.4 });
    context.fillRect(x - 5, high - 1, 11, low - high + 2);
    context.globalAlpha = 1;
  }

  #axisAt(x) {
    return this.#axes.find((axis) => Math.abs(axis.x - x) <= GRIP);
  }

  #grab({ offsetX, offsetY, pointerId }) {
    const axis = this.#axisAt(offsetX);
    this.#drag = axis ? { ...axis, from: offsetY, moved: false } : null;
    if (axis) this.canvas.setPointerCapture(pointerId);
  }

  #move({ offsetX, offsetY, buttons }) {
    this.canvas.style.cursor = this.#axisAt(offsetX) ? "ns-resize" : "";
    const drag = this.#drag;
    if (!drag || !buttons || (!drag.moved && Math.abs(offsetY - drag.from) < 4)) return;
    drag.moved = true;
    const { scale, column } = drag;
    const [high, low] = [Math.min(drag.from, offsetY), Math.max(drag.from, offsetY)];
    const rounded = (y) => roundTo(scale.value(y), scale.value(y - 0.5) - scale.value(y));
    // A range that reaches the end of its axis stays open, for the better designs still to come.
    const bounds = [low >= scale.first ? -Infinity : rounded(low), high <= scale.last ? Infinity : rounded(high)];
    setRange(this.store, column.name, bounds.some(Number.isFinite) && bounds);
  }

  #release() {
    if (this.#drag && !this.#drag.moved) setRange(this.store, this.#drag.column.name, null);
    setTimeout(() => (this.#drag = null)); // after the click that follows
  }

  #target(row, x, y) {
    return { x, y, id: row + 1, lines: this.store.describe(row + 1) };
  }

  targetAt(x, y) {
    const right = this.#axes.findIndex((axis) => axis.x > x);
    if (right < 1 || this.#axisAt(x)) return null;
    const [a, b] = this.#axes.slice(right - 1, right + 1);
    const share = (x - a.x) / (b.x - a.x);
    let [nearest, least] = [null, 6];
    for (const row of this.#rows) {
      const at = a.scale.pixel(a.column.values[row]) * (1 - share) + b.scale.pixel(b.column.values[row]) * share;
      if (Math.abs(at - y) <= least) [nearest, least] = [[row, x, at], Math.abs(at - y)];
    }
    return nearest && this.#target(...nearest);
  }

  targets() {
    const { x, scale, column } = this.#axes.at(-1) ?? {};
    const at = (index) => {
      const row = this.#rows.at(-1 - index);
      return this.#target(row, x, scale.pixel(column.values[row]));
    };
    return { length: this.#rows.length, at };
  }
}

/** A value with no more digits than a step of this size can tell apart. */
function roundTo(value, step) {
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(Math.abs(step))) + 1;
  return Number(value.toPrecision(Math.min(Math.max(digits || 1, 1), 17)));
}

export function mountParallel(card, store) {
  const surface = new Parallel(card, store);
  store.on("columns", () => surface.chooseAxes());
  store.on("evaluations selection filters", () => surface.redraw());
  surface.redraw();
}
