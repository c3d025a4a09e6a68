/** One output along one variable: a dashed mean in a band of two standard deviations. */
import { Surface, colours } from "../charts/surface.js";
import { confidence, isChoice, predictionTexts, scaleOf, snap, valueText } from "./values.js";

export const PADDING = 8; // half a slider's thumb, so that the thumb stands above the design
const FAINTEST = 0.22;

export class SliceChart extends Surface {
  /** @type {{values: number[], means: number[], stds: number[]} | null} */
  slice = null;

  /** @param {import("./state.js").ExploreState} state @param {import("./output_row.js").OutputRow} row */
  constructor(element, state, row, variable) {
    super(element, { label: `Predicted ${row.name} along ${variable.name}` });
    this.state = state;
    this.row = row;
    this.variable = variable;
    const drag = (event) => {
      if (!this.slice || event.buttons !== 1 || event.pointerType === "touch") return;
      state.move({ [variable.column]: snap(variable, this.#x.value(event.offsetX), this.slice.values) });
    };
    this.canvas.addEventListener("pointerdown", drag);
    this.canvas.addEventListener("pointermove", drag);
  }

  get #x() {
    return scaleOf(this.variable, this.slice.values).between(PADDING, this.width - PADDING);
  }

  get #y() {
    return this.row.scale.between(this.height - PADDING, PADDING);
  }

  paint(context, width, height) {
    if (!this.slice) return;
    const [x, y, palette, { row, state, variable }] = [this.#x, this.#y, colours(), this];
    const level = (value) => Math.min(Math.max(y.pixel(value), -1e5), 1e5);
    context.fillStyle = palette.grid;
    for (const tick of row.ticks) context.fillRect(0, Math.round(level(tick.value)), width, 1);
    paintLimits(context, row.output.limits ?? [], level, width, height);
    const { values, means, stds } = this.slice;
    const places = values.map((value, k) => {
      const [low, mean, high] = [-2, 0, 2].map((side) => level((means[k] ?? NaN) + side * stds[k]));
      return {
        x: x.pixel(value),
        low,
        mean,
        high,
        opacity: FAINTEST + (1 - FAINTEST) * confidence(stds[k], row.quality),
      };
    });
    context.fillStyle = context.strokeStyle = palette.purple;
    (isChoice(variable) ? paintChoices : paintBand)(context, places, row.quality?.is_exact);

    const [here, { point, solved }] = [row.here, state.sliced];
    const result = solved?.values[row.name];
    context.globalAlpha = 1;
    context.setLineDash([]);
    context.fillStyle = palette.faint;
    context.fillRect(Math.round(x.pixel(point[variable.column])) - 0.5, 0, 1, height);
    context.beginPath();
    context.arc(x.pixel(point[variable.column]), level(result ?? here.mean ?? NaN), 3.5, 0, 2 * Math.PI);
    context.fillStyle = result == null ? palette.paper : palette.blue;
    context.fill();
    if (result == null) context.stroke();
    const share = state.summaries[row.name]?.importance?.[variable.name];
    context.fillStyle = share >= 0.1 ? palette.text : palette.muted;
    context.textAlign = "right";
    if (share >= 0.005) context.fillText(`${Math.round(100 * share)}%`, width - 4, 12);
  }

  targets() {
    if (!this.slice) return [];
    const [x, y, { values, means, stds }] = [this.#x, this.#y, this.slice];
    return values.map((value, k) => ({
      x: x.pixel(value),
      y: Math.min(Math.max(y.pixel(means[k]), 0), this.height),
      lines: [valueText(this.variable, value), `≈ ${predictionTexts(means[k], stds[k]).join(" ")}`],
    }));
  }

  targetAt(x) {
    return this.targets().toSorted((a, b) => Math.abs(a.x - x) - Math.abs(b.x - x))[0] ?? null;
  }
}

function paintLimits(context, [least, most], level, width, height) {
  context.fillStyle = colours().red;
  for (const [limit, edge] of [
    [least, height],
    [most, 0],
  ].filter(([limit]) => limit != null)) {
    const at = Math.min(Math.max(level(limit), -2), height + 2);
    context.globalAlpha = 0.07;
    context.fillRect(0, at, width, edge - at);
    context.globalAlpha = 0.8;
    context.fillRect(0, at - 0.5, width, 1);
  }
  context.globalAlpha = 1;
}

function paintBand(context, places, isExact) {
  const drawn = places.filter((place) => Number.isFinite(place.mean));
  if (drawn.length < 2) return;
  const [left, right] = [drawn[0].x, drawn.at(-1).x];
  const fading = context.createLinearGradient(left, 0, right, 0);
  for (const { x, opacity } of drawn) {
    fading.addColorStop(
      (x - left) / (right - left),
      colours().purple.replace("rgb(", "rgba(").replace(")", `, ${opacity})`),
    );
  }
  context.save();
  context.fillStyle = context.strokeStyle = fading;
  context.beginPath();
  for (const place of drawn) context.lineTo(place.x, place.low);
  for (const place of drawn.toReversed()) context.lineTo(place.x, place.high);
  context.globalAlpha = 0.3;
  context.fill();
  context.beginPath();
  for (const [k, place] of places.entries()) {
    context[Number.isFinite(places[k - 1]?.mean) ? "lineTo" : "moveTo"](place.x, place.mean);
  }
  context.setLineDash(isExact ? [] : [5, 2]);
  Object.assign(context, { globalAlpha: 1, lineWidth: 2 }).stroke();
  context.restore();
}

/** Choices have no order, so no line joins them. */
function paintChoices(context, places) {
  for (const { x, low, mean, high, opacity } of places) {
    context.globalAlpha = 0.3 * opacity;
    context.fillRect(x - 5, high, 10, low - high);
    context.globalAlpha = opacity;
    context.fillRect(x - 7, mean - 1, 14, 2);
  }
}
