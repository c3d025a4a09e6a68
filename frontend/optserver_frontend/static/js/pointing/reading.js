// What an output reads from the sample: a number, a list or a curve with its shape, or why it reads nothing.
import { fill, h } from "../dom.js";

/**
 * @typedef {object} Reading
 * @property {"number" | "list" | "curve"} kind
 * @property {string} failure
 * @property {string} path
 * @property {number[][]} places The line and first character of each number that it reads.
 * @property {number} [number]
 * @property {number} [count]
 * @property {number[]} [range]
 * @property {number[]} [x]
 * @property {number[]} [y]
 */

const SVG = "http://www.w3.org/2000/svg";
const LOG_RATIO = 100; // positive stations that span this much, such as frequencies, are drawn on a log axis

const write = (number) => String(Number(number.toPrecision(10)));

/** @param {HTMLElement} element @param {Reading} reading */
export function showReading(element, reading) {
  const { failure, kind, number, count, range } = reading;
  element.classList.toggle("failed", failure !== "");
  if (failure) return fill(element, failure[0].toUpperCase() + failure.slice(1));
  if (kind === "number") return fill(element, reading.path ? "Reads" : "Gives", h("strong", {}, write(number)));
  const what = kind === "curve" ? `A curve of ${count} points` : `A list of ${count}`;
  return fill(element, h("strong", {}, what), `from ${write(range[0])} to ${write(range[1])}`, drawShape(reading));
}

/** @param {Reading} reading */
function drawShape({ x, y }) {
  const stations = x?.length ? x : y.map((_, k) => k);
  const isWide = Math.min(...stations) > 0 && stations.at(-1) > LOG_RATIO * stations[0];
  const [across, up] = [isWide ? stations.map(Math.log) : stations, y].map((values) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return values.map((value) => (high > low ? (value - low) / (high - low) : 0.5));
  });
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  const line = svg.appendChild(document.createElementNS(SVG, "polyline"));
  line.setAttribute("points", across.map((value, k) => `${value},${1 - up[k]}`).join(" "));
  return svg;
}
