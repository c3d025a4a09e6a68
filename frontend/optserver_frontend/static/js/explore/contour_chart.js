/** An output over two variables, with the borders of constraints, the failing region and the solved designs. */
import { paintAxes } from "../charts/chart.js";
import { marker } from "../charts/marks.js";
import { formatNumber, withUnit } from "../charts/numbers.js";
import { Scale, extent } from "../charts/scales.js";
import { Surface, colours } from "../charts/surface.js";
import { interpolate, traceLevel } from "./grids.js";
import { confidence, isChoice, predictionTexts, scaleOf, snap, valueText } from "./values.js";

const LEVELS = 9;
const LABEL_SHIFTS = [0, 0.1, 0.9, 0.2, 0.8, 0.3, 0.7, 0.4, 0.6, 0.5]; // along a line, until its label has room
const HATCH = 9; // pixels between two lines
const FAR = 0.25; // of the other ranges: a solved design this far from the plane is faintest
const REACH = 7; // pixels, within which a solved design is pointed at

const channels = (colour) => colour.match(/[\d.]+/g).map(Number);

export class ContourChart extends Surface {
  /** @type {any} The server's answer, with the `name` of its output. */
  plane = null;
  emptyText = "Loading…";
  #box = { left: 0, right: 0, top: 0, bottom: 0 };
  /** @type {Scale[]} */
  #scales = [];
  /** @type {{x: number, y: number, half: number}[]} The middle and the half width of each label so far. */
  #labels = [];

  /** @param {import("./state.js").ExploreState} state */
  constructor(element, state) {
    super(element, { label: "Predicted contours", onPick: (_, event) => this.#pick(event) });
    this.state = state;
  }

  get #variables() {
    return this.plane.variables.map((column) => this.state.variables[column]);
  }

  paint(context, width, height) {
    if (!this.plane) return this.emptyText;
    const { along, outputs, name, excesses, failure, point, variables } = this.plane;
    const [x, y] = (this.#scales = this.#variables.map((variable, k) => {
      const scale = scaleOf(variable, along[k]);
      scale.axis.title = withUnit(variable);
      if (isChoice(variable)) scale.axis.format = (number) => valueText(variable, number).slice(0, 12);
      return scale;
    }));
    const yTicks = y.ticks(height / 60);
    const left = 26 + Math.max(22, ...yTicks.map((tick) => context.measureText(tick.label).width));
    const box = (this.#box = { left, right: width - 10, top: 6, bottom: height - 34 });
    paintAxes(
      context,
      box,
      x.between(box.left, box.right),
      y.between(box.bottom, box.top),
      x.ticks(width / 90),
      yTicks,
    );
    const [means, stds] = outputs[name];
    const range = extent([means]);
    this.#paintField(context, means, stds, range);
    context.beginPath();
    context.rect(box.left - 6, box.top - 6, box.right - box.left + 12, box.bottom - box.top + 12);
    context.clip();
    const palette = colours();
    this.#labels = [];
    for (const { value, label } of range[1] > range[0] ? new Scale({}, range, 0).ticks(LEVELS) : []) {
      this.#paintLevel(context, means, value, palette.muted, 0.8, `≈ ${label}`);
    }
    for (const [k, [limited, excess]] of Object.entries(excesses).entries()) {
      this.#paintLevel(context, excess, 0, palette.red, 2, limited, 0.2 + ((0.23 * k) % 0.7));
    }
    if (failure) this.#paintLevel(context, failure, 0.5, palette.text, 2, "fails");
    this.#paintDesigns(context);
    context.beginPath();
    context.arc(x.pixel(point[variables[0]]), y.pixel(point[variables[1]]), 6, 0, 2 * Math.PI);
    Object.assign(context, { globalAlpha: 1, strokeStyle: palette.text, lineWidth: 2 }).stroke();
  }

  /** Deeper where the output is higher, and fading to the paper where the model is guessing. */
  #paintField(context, means, stds, [low, high]) {
    const { left, right, top, bottom } = this.#box;
    const [width, height] = [Math.round(right - left), Math.round(bottom - top)];
    const { excesses, failure, name } = this.plane;
    const all = Object.values(excesses);
    const worst = means.map((_, k) => Math.max(-1e9, ...all.map((one) => one[k])));
    const quality = this.state.summaries[name]?.quality;
    const depth = (mean) => (mean === null ? 0 : 0.12 + (0.73 * (mean - low)) / (high - low || 1));
    const depths = means.map((mean, k) => depth(mean) * (0.2 + 0.8 * confidence(stds[k], quality)));
    const [purple, red, grey] = [colours().purple, colours().red, colours().muted].map(channels);
    const image = new ImageData(width, height);
    const { data } = image;
    for (let at = 0, row = 0; row < height; row++) {
      for (let column = 0; column < width; column++, at += 4) {
        const [u, v] = [column / width, 1 - row / height];
        const isFailing = failure && (column + height - row) % HATCH < 3 && interpolate(failure, u, v) > 0.5;
        const isBroken = (column + row) % HATCH === 0 && interpolate(worst, u, v) > 0;
        const colour = isFailing ? grey : isBroken ? red : purple;
        data[at] = colour[0];
        data[at + 1] = colour[1];
        data[at + 2] = colour[2];
        data[at + 3] = isFailing || isBroken ? 190 : 255 * interpolate(depths, u, v);
      }
    }
    const sheet = new OffscreenCanvas(width, height);
    sheet.getContext("2d").putImageData(image, 0, 0);
    context.fillStyle = colours().paper;
    context.fillRect(left, top, width, height);
    context.drawImage(sheet, left, top);
  }

  #paintLevel(context, field, level, colour, lineWidth, label, along = 0.6) {
    const { left, right, top, bottom } = this.#box;
    const place = (at) => [left + at[0] * (right - left), bottom + at[1] * (top - bottom)];
    const segments = traceLevel(field, level);
    context.beginPath();
    for (const [start, end] of segments) {
      context.moveTo(...place(start));
      context.lineTo(...place(end));
    }
    Object.assign(context, { strokeStyle: colour, lineWidth }).stroke();
    if (segments.length < 4) return;
    const half = context.measureText(label).width / 2 + 2;
    const places = LABEL_SHIFTS.map((shift) => {
      const [x, y] = place(segments[Math.floor(segments.length * ((along + shift) % 1))][0]);
      return [Math.min(Math.max(x, left + half), right - half), Math.min(Math.max(y, top + 7), bottom - 7)];
    });
    const isFree = ([x, y]) =>
      this.#labels.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > 14);
    const at = places.find(isFree);
    if (!at) return;
    this.#labels.push({ x: at[0], y: at[1], half });
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    Object.assign(context, { strokeStyle: colours().paper, lineWidth: 3 }).strokeText(label, ...at);
    Object.assign(context, { fillStyle: lineWidth < 1 ? colours().text : colour }).fillText(label, ...at);
  }

  #paintDesigns(context) {
    const { remoteness, values } = this.plane.designs;
    for (const [k, { x, y }] of this.targets().entries()) {
      const isFailure = k >= values.length;
      const nearness = Math.max(1 - remoteness[k] / FAR, 0);
      context.globalAlpha = 0.25 + 0.75 * nearness;
      context.beginPath();
      marker(context, isFailure ? "cross" : "dot", x, y, 2 + 1.5 * nearness + Number(isFailure));
      if (isFailure) Object.assign(context, { strokeStyle: colours().text, lineWidth: 1.2 }).stroke();
      else Object.assign(context, { fillStyle: colours().blue }).fill();
    }
  }

  targets() {
    if (!this.plane || !this.#scales.length) return [];
    const [[x, y], { numbers, places, values }] = [this.#scales, this.plane.designs];
    return places.map((place, k) => {
      const result = k < values.length ? `${this.plane.name}: ${formatNumber(values[k], 5)}` : "Failed";
      return { x: x.pixel(place[0]), y: y.pixel(place[1]), lines: [`Evaluation ${numbers[k]}`, result] };
    });
  }

  targetAt(x, y) {
    const { left, right, top, bottom } = this.#box;
    const solved = this.targets().findLast((target) => Math.hypot(target.x - x, target.y - y) < REACH);
    const [u, v] = [(x - left) / (right - left), (bottom - y) / (bottom - top)];
    if (solved || !this.plane || !(Math.min(u, v) >= 0 && Math.max(u, v) <= 1)) return solved ?? null;
    const values = this.#valuesAt(x, y);
    const shares = values.map((value, k) => this.#findShare(value, k));
    const fields = this.plane.outputs[this.plane.name].map((field) => field.map((value) => value ?? NaN));
    const [mean, std] = fields.map((field) => interpolate(field, shares[0], shares[1]));
    const where = this.#variables.map((variable, k) => `${variable.name}: ${valueText(variable, values[k])}`);
    return { x, y, lines: [`${this.plane.name} ≈ ${predictionTexts(mean, std).join(" ")}`, ...where] };
  }

  /** How far along an axis the grid holds a value. An integer or a choice is not blended with its neighbours. */
  #findShare(value, k) {
    const [variable, along] = [this.#variables[k], this.plane.along[k]];
    const place = scaleOf(variable, along)
      .between(0, along.length - 1)
      .pixel(value);
    const nearest = Math.round(place);
    const isOnGrid = variable.type !== "real" && snap(variable, along[nearest], along) === value;
    return (isOnGrid ? nearest : place) / (along.length - 1);
  }

  #valuesAt(...pixels) {
    return this.#variables.map((variable, k) => snap(variable, this.#scales[k].value(pixels[k]), this.plane.along[k]));
  }

  #pick(event) {
    if (!this.plane || !(event instanceof MouseEvent)) return;
    const values = this.#valuesAt(event.offsetX, event.offsetY);
    this.state.move(Object.fromEntries(this.plane.variables.map((column, k) => [column, values[k]])));
  }
}
