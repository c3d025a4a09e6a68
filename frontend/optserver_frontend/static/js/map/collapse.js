/**
 * Which generations say something of a population's diversity, and since when it has collapsed.
 * @typedef {import("./feed.js").Frame} Frame
 */

const COLLAPSED = 0.1; // of the greatest diversity: about what mutation alone keeps up
const RISE_WEIGHT = 2; // a rise is a passing one if the low stretch before it was more than this many times as long
const RECENT = 5; // generations that say whether the population is collapsed now
const CUT_SHORT = 0.9; // of the smallest of the three generations before

/** A run's frames without the last, if the budget cut that generation short. @param {Frame[]} frames */
export function dropRemnant(frames) {
  const before = frames.slice(-4, -1).map((frame) => frame.ids.length);
  return before.length && frames.at(-1).ids.length < CUT_SHORT * Math.min(...before) ? frames.slice(0, -1) : frames;
}

/**
 * The frame from which diversity has been low, but for passing rises. A frame of one member says nothing.
 * @param {Frame[]} frames @param {number} peak The greatest diversity. @returns {Frame | undefined}
 */
export function findCollapse(frames, peak) {
  const telling = frames.filter((frame) => frame.ids.length > 1);
  const isLow = telling.map((frame) => frame.diversity <= COLLAPSED * peak);
  const recent = isLow.slice(-RECENT);
  if (!isLow.at(-1) && recent.filter(Boolean).length <= recent.length / 2) return undefined;
  let [start, score, best] = [-1, 0, 0];
  for (let k = telling.length - 1; k >= 0; k--) {
    score += isLow[k] ? 1 : -RISE_WEIGHT;
    if (score > best) [start, best] = [k, score];
  }
  return telling[start];
}
