/**
 * Colours for members, by a number or by a group, and the legend that explains them.
 *
 * @typedef {object} Colouring
 * @property {(frame: import("./feed.js").Frame, member: number) => string} colourOf
 * @property {Key[]} [keys]
 * @property {{label: string, stops: string[], marks: number[]}} [ramp]
 *
 * @typedef {{label: string, colour: string, shape?: string}} Key
 */
import { paintKey } from "../charts/marks.js";
import { formatNumber } from "../charts/numbers.js";
import { SERIES_COLOURS, colours, fitted } from "../charts/surface.js";

const VIRIDIS = ["440154", "482878", "3e4989", "31688e", "26828e", "1f9e89", "35b779", "6ece58", "b5de2b", "fde725"];
const SHADES = 48;
const SAMPLE = 2000; // values from which a ramp's quantiles are taken
const GROUP_COLOURS = SERIES_COLOURS.filter((name) => name !== "muted");
const LINE = 17;

/** Viridis, without the end that is lost on the theme's background. */
function shades() {
  const [first, last] = document.documentElement.dataset.theme === "dark" ? [2.4, 9] : [0.3, 8.3];
  return Array.from({ length: SHADES }, (_, k) => {
    const place = first + ((last - first) * k) / (SHADES - 1);
    const below = Math.min(Math.floor(place), VIRIDIS.length - 2);
    const channel = (stop, at) => parseInt(VIRIDIS[stop].slice(at, at + 2), 16);
    const mixed = (at) => channel(below, at) + (channel(below + 1, at) - channel(below, at)) * (place - below);
    return `rgb(${[0, 2, 4].map(mixed).map(Math.round)})`;
  });
}

/**
 * By rank among `all` the values, so that no outlier takes the whole scale.
 * @param {string} label @param {ArrayLike<number>} all
 * @param {(frame: import("./feed.js").Frame, member: number) => number} numberOf @returns {Colouring}
 */
export function byNumber(label, all, numberOf) {
  const finite = Float64Array.from(all).filter(Number.isFinite);
  const stride = Math.ceil(finite.length / SAMPLE);
  const ends = finite.length ? [finite.reduce((a, b) => Math.min(a, b)), finite.reduce((a, b) => Math.max(a, b))] : [];
  const sorted = Float64Array.from(new Set([...finite.filter((_, i) => i % stride === 0), ...ends])).sort();
  const stops = shades();
  const colourOf = (frame, member) => {
    const value = numberOf(frame, member);
    if (!Number.isFinite(value)) return colours().faint;
    return stops[Math.round((rank(sorted, value) / Math.max(sorted.length - 1, 1)) * (SHADES - 1))];
  };
  const marks = [sorted[0], sorted.at(-1)];
  return { colourOf, ramp: sorted.length ? { label, stops, marks } : undefined };
}

function rank(sorted, value) {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The largest groups among `all` get a colour each, and the rest share one. @returns {Colouring} */
export function byGroup(all, groupOf) {
  const sizes = new Map();
  for (const name of all) sizes.set(name, (sizes.get(name) ?? 0) + 1);
  const names = [...sizes.keys()].sort((a, b) => sizes.get(b) - sizes.get(a)).slice(0, GROUP_COLOURS.length);
  const keys = names
    .sort()
    .map((name, k) => ({ label: String(name ?? "") || "(none)", colour: colours()[GROUP_COLOURS[k]] }));
  if (sizes.size > names.length) keys.push({ label: "others", colour: colours().faint });
  return { keys, colourOf: (frame, member) => keys[names.indexOf(groupOf(frame, member))]?.colour ?? colours().faint };
}

/** @param {import("./feed.js").Frame} shown Whose clusters the legend lists. @returns {Colouring} */
export function byCluster(shown) {
  const colour = (number) => colours()[number < 0 ? "faint" : GROUP_COLOURS[number % GROUP_COLOURS.length]];
  const numbers = [...new Set(shown.species)].filter((number) => number >= 0).sort((a, b) => a - b);
  const keys = numbers.slice(0, 5).map((number) => ({ label: `found cluster ${number + 1}`, colour: colour(number) }));
  if (numbers.length > keys.length) keys.at(-1).label += ", …";
  if (shown.species.includes(-1)) keys.push({ label: "alone", colour: colour(-1) });
  return { keys, colourOf: (frame, member) => colour(frame.species[member]) };
}

/** Two numbers as text, with as many digits as it takes, within reason, to see that they differ. */
function toldApart(low, high) {
  let digits = 3;
  while (digits < 8 && low !== high && formatNumber(low, digits) === formatNumber(high, digits)) digits++;
  return [formatNumber(low, digits), formatNumber(high, digits)];
}

/**
 * Draws along the top of a canvas.
 * @param {CanvasRenderingContext2D} context @param {Colouring} colouring @param {number} width
 * @returns {number} The height that it took.
 */
export function paintLegend(context, { ramp, keys = [] }, width) {
  let [x, y] = [4, LINE / 2];
  Object.assign(context, { textBaseline: "middle", textAlign: "left", globalAlpha: 1 });
  const write = (text) => {
    context.fillStyle = colours().muted;
    context.fillText(text, x, y);
    x += context.measureText(text).width + 6;
  };
  if (ramp) {
    const [low, high] = toldApart(ramp.marks[0], ramp.marks[1]);
    write(`${fitted(context, ramp.label, 110)}  ${low}`);
    for (const stop of ramp.stops) {
      context.fillStyle = stop;
      context.fillRect(x, y - 4, 2, 8);
      x += 1.5;
    }
    x += 6;
    write(high);
    x += 6;
  }
  for (const key of keys) {
    const label = fitted(context, key.label, 140);
    if (x + context.measureText(label).width + 16 > width) [x, y] = [4, y + LINE];
    paintKey(context, { type: "points", shape: key.shape, size: 3.5 }, x, y, key.colour);
    x += 15;
    write(label);
  }
  return y + LINE / 2;
}
