/** From values to pixels, with ticks at round numbers. */
import { formatNumber } from "./numbers.js";

/**
 * @typedef {object} Axis
 * @property {string} [title]
 * @property {string} [shortTitle] For where the title does not fit.
 * @property {boolean} [log] Values at or below 0 are then not drawn.
 * @property {boolean} [reversed]
 * @property {boolean} [whole] Ticks at whole numbers only.
 * @property {number} [min] Defaults to the data's, with a margin.
 * @property {number} [max]
 * @property {(value: number) => string} [format]
 */

const MARGIN = 0.04;

/**
 * The least and greatest finite value in some arrays; with `log`, of the positive ones.
 * @param {ArrayLike<number>[]} arrays @returns {[number, number]}
 */
export function extent(arrays, log = false) {
  let [low, high] = [Infinity, -Infinity];
  for (const values of arrays) {
    for (let i = 0; i < values.length; i++) {
      const value = values[i];
      if (!Number.isFinite(value) || (log && value <= 0)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return [low, high];
}

/** Whether the values of some arrays span decades, and a linear axis would crowd a quarter into its lowest tenth. */
export function suitsLog(...arrays) {
  const [low, high] = extent(arrays);
  if (!(low > 0 && high / low > 200)) return false;
  let [crowded, count] = [0, 0];
  for (const values of arrays) {
    for (const value of values) {
      if (value < high / 10) crowded++;
      if (value > 0) count++;
    }
  }
  return crowded >= count / 4;
}

export class Scale {
  /** The pixels of the axis's start and end. */
  first = 0;
  last = 0;

  /** @param {Axis} axis @param {[number, number]} range The data's extent. */
  constructor(axis, [low, high], margin = MARGIN) {
    this.axis = axis;
    this.isEmpty = !(low <= high) && axis.max === undefined;
    this.warp = axis.log ? Math.log10 : (value) => value;
    this.unwarp = axis.log ? (place) => 10 ** place : (place) => place;
    let [start, end] = low <= high ? [this.warp(low), this.warp(high)] : [0, 1];
    if (axis.min !== undefined) start = this.warp(axis.min);
    if (axis.max !== undefined) end = this.warp(axis.max);
    const room = end > start ? end * margin - start * margin : Math.abs(start) / 10 || 1;
    this.start = axis.min === undefined ? Math.max(start - room, -Number.MAX_VALUE) : start;
    this.end = axis.max === undefined || end <= start ? Math.min(end + room, Number.MAX_VALUE) : end;
  }

  /** Lays the axis between two pixels. */
  between(first, last) {
    [this.first, this.last] = this.axis.reversed ? [last, first] : [first, last];
    return this;
  }

  /** Widens the axis about its middle. */
  stretch(factor) {
    const room = ((this.end - this.start) * (factor - 1)) / 2;
    [this.start, this.end] = [this.start - room, this.end + room];
  }

  pixel(value) {
    // Halves, so that a span from the least to the greatest float is still finite.
    const share = (this.warp(value) / 2 - this.start / 2) / (this.end / 2 - this.start / 2);
    return this.first + share * (this.last - this.first);
  }

  value(pixel) {
    const share = (pixel - this.first) / (this.last - this.first);
    return this.unwarp(this.start * (1 - share) + this.end * share);
  }

  /** @returns {{value: number, label: string}[]} About `count` of them; none on an axis without values. */
  ticks(count) {
    if (this.isEmpty) return [];
    const [low, high] = [this.unwarp(this.start), this.unwarp(this.end)];
    const values =
      this.axis.log && this.end - this.start > 1
        ? decades(this.start, this.end, count)
        : roundNumbers(low, high, count, this.axis.whole);
    const spread = Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low));
    const digits = Math.min(Math.max(Math.ceil(spread) + 3, 3), 15) || 3;
    const format = this.axis.format ?? ((value) => formatNumber(value, digits));
    return values.map((value) => ({ value, label: format(value) }));
  }
}

function roundNumbers(low, high, count, whole) {
  const rough = Math.max(high / count - low / count, whole ? 1 : Number.MIN_VALUE);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power * 1.3 >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const length = Math.min(Math.floor(high / step) - first + 1, 3 * count) || 0;
  return Array.from({ length }, (_, k) => (first + k) * step + 0);
}

function decades(start, end, count) {
  const stride = Math.ceil((end - start) / (count + 1));
  const factors = (end - start) * 3 <= count + 2 ? [1, 2, 5] : end - start < 2 ? [1, 3] : [1];
  const values = [];
  for (let power = Math.floor(start / stride) * stride; power <= end; power += stride) {
    values.push(...factors.map((factor) => Number(`${factor}e${power}`)));
  }
  return values.filter((value) => Math.log10(value) >= start && Math.log10(value) <= end);
}
