/** Values of variables and predictions, as text and along an axis. */
import { formatNumber } from "../charts/numbers.js";
import { Scale } from "../charts/scales.js";

export const GOOD = 0.9; // R² on held-out results
export const ROUGH = 0.5;
const CLOSE = 0.02; // of an output's spread: a poor model is believed only where its standard deviation is below this
const SURE = 0.15; // of an output's spread: a standard deviation below this is drawn in full
const GUESS = 0.6; // and one above this is a guess

export const isChoice = (variable) => variable.type === "choice";
export const spacingOf = (variable) => variable.step ?? (variable.type === "real" ? 0 : 1);

export function valueText(variable, number, digits = 5) {
  return isChoice(variable) ? String(variable.choices[Math.round(number)]) : formatNumber(number, digits);
}

/** From a variable's first shown value to its last. */
export function scaleOf(variable, values) {
  return new Scale({ log: variable.log, min: values[0], max: values.at(-1), whole: variable.type !== "real" }, [0, 1]);
}

/** The nearest value that a variable can take, with no more digits than pointing within `values` can mean. */
export function snap(variable, number, values) {
  const [low, high, spacing] = [values[0], values.at(-1), spacingOf(variable)];
  const origin = spacing ? (variable.lower ?? 0) : 0;
  const step = spacing || 10 ** (Math.floor(Math.log10(variable.log ? Math.min(number, high - low) : high - low)) - 3);
  const rounded = Number((origin + step * Math.round((number - origin) / step)).toPrecision(14));
  return Math.min(Math.max(rounded, low), high);
}

/** A mean with as many digits as its standard deviation leaves meaning to, and the range of two of those. */
export function predictionTexts(mean, std) {
  const digits = std > 0 ? Math.ceil(Math.log10(Math.abs(mean) / std)) + 1 : 6;
  return [formatNumber(mean, Math.min(Math.max(digits, 2), 6)), `± ${formatNumber(2 * std, 2)}`];
}

/** From 1 where the model is sure to 0 where it is guessing. `quality` may not have come yet. */
export function confidence(std, quality) {
  if (!std || !quality?.spread) return 1;
  const most = (quality.r_squared ?? 0) < ROUGH && std > CLOSE * quality.spread ? 0.3 : 1;
  return Math.min(Math.max((GUESS - std / quality.spread) / (GUESS - SURE), 0), most);
}

/** A predicted chance is never given as a certainty. */
export function chanceText(chance) {
  return chance > 0.995 ? "over 99%" : chance < 0.005 ? "under 1%" : `${Math.round(100 * chance)}%`;
}
