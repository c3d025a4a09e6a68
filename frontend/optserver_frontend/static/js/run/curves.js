/** A chart for each curve that some designs returned, with their lines overlaid. */
import { Chart } from "../charts/chart.js";
import { withUnit } from "../charts/numbers.js";
import { h } from "../dom.js";

/**
 * @typedef {{name: string, x: number[] | null, y: number[]}} Curve
 * @typedef {{label: string, colour: string, curves: Curve[]}} Lines One design's.
 * @typedef {{x: string, unit: string, is_measured: boolean}} CurveLabels
 */

/** Also that of one case, such as `cruise.shape`. */
const isShape = (name) => /(^|\.)shape$/.test(name);

/** Whether stations are spread evenly over two decades or more, as the frequencies of a sweep are. */
function isLogarithmic(stations) {
  const [first, middle, last] = [0, stations.length >> 1, -1].map((k) => Math.log10(stations.at(k)));
  return last - first >= 2 && Math.abs(middle - (first + last) / 2) < (last - first) / 8;
}

/** A shape is drawn at equal scale, and a pressure coefficient upside down, as aerodynamicists read it. */
function plotOf(name, designs, target, labels = { x: "x", unit: "", is_measured: false }) {
  const lines = designs.flatMap(({ label, colour, curves }) =>
    curves.filter((curve) => curve.name === name).map((curve) => ({ ...curve, label, colour })),
  );
  const stations = lines.every((line) => line.x) ? lines[0].x : null;
  const targetLook = labels.is_measured ? { type: "points", size: 2.2 } : { dashed: true };
  if (target) lines.push({ ...target, label: "Target", colour: "orange", ...targetLook });
  const series = lines.map(({ x, y, ...look }) => ({
    type: "line",
    size: look.colour === "faint" ? 1.2 : 1.7,
    ...look,
    x: (stations && (x ?? (stations.length === y.length ? stations : null))) || y.map((_, k) => k + 1),
    y,
    filled: isShape(name) && look.colour !== "faint" && designs.length <= 2,
  }));
  const y = { title: withUnit({ name, unit: labels.unit }), reversed: /(^|\.)cp(_|$)/.test(name) };
  return {
    x: { title: stations ? labels.x : "Point", log: Boolean(stations) && isLogarithmic(stations) },
    y,
    series,
    equal: isShape(name) && Boolean(stations),
  };
}

export class Curves {
  #charts = new Map();

  /** @param {HTMLElement} element @param {{targets: Record<string, Curve>, curveLabels: [string, CurveLabels][]}} page */
  constructor(element, { targets, curveLabels }) {
    this.labels = new Map(curveLabels);
    this.element = element;
    this.targets = new Map(Object.entries(targets));
  }

  /** @param {Lines[]} designs Later ones lie on top. */
  show(designs) {
    const names = new Set(designs.flatMap((design) => design.curves.map((curve) => curve.name)));
    for (const [name, chart] of this.#charts) {
      if (names.has(name)) continue;
      chart.element.parentElement.remove();
      chart.remove();
      this.#charts.delete(name);
    }
    for (const name of names) {
      if (!this.#charts.has(name)) this.#charts.set(name, this.#add(name));
      this.#charts.get(name).show(plotOf(name, designs, this.targets.get(name), this.labels.get(name)));
    }
  }

  #add(name) {
    const save = {
      class: "button quiet small",
      type: "button",
      "data-save": true,
      "aria-label": `Save as an image: ${name}`,
    };
    const figure = h(
      "figure",
      { class: isShape(name) && "shape", "data-panel": true },
      h("div"),
      h("button", save, "Save"),
    );
    this.element.append(figure);
    return new Chart(figure.firstChild, { label: `Curve ${name}` });
  }
}
