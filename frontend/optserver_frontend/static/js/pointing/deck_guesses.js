// First guesses at a deck's command and at a variable's name and bounds. The user sees each, and may change it.

/** How well-known solvers are called, by what their decks hold. The first that fits counts. */
const SOLVERS = [
  { ending: /\.inp$/i, holds: /^\*step/im, call: (path) => `ccx ${quote(path.replace(/\.inp$/i, ""))}` },
  { ending: /\.(cir|sp|spice|net|ckt)$/i, holds: /^\.end/im, call: (path) => `ngspice -b ${quote(path)}` },
  { ending: /\.cfg$/i, holds: /^SOLVER\s*=/m, call: (path) => `SU2_CFD ${quote(path)}` },
  { ending: /./, holds: /^OPER\s*$/im, call: (path) => `xfoil < ${quote(path)}` },
  { ending: /\.(bdf|nas)$/i, holds: /^BEGIN BULK/im, call: (path) => `nastran ${quote(path)}`, layout: "8" },
  { ending: /\.(k|key|dyn)$/i, holds: /^\*KEYWORD/im, call: (path) => `ls-dyna i=${quote(path)}`, layout: "10" },
];
const NOT_A_DECK = /\.(csv|tsv|md|toml|json|log|out|su2|msh|frd|sta|cvg)$/i;
const WORD = /[A-Za-z_]\w*/g;

const quote = (path) => (/^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`);

/** From 0 for the likeliest deck. @param {string} path */
export function rankAsDeck(path) {
  if (SOLVERS.some(({ ending }) => !ending.test("x") && ending.test(path))) return 0;
  return NOT_A_DECK.test(path) ? 2 : 1;
}

/** @param {string} path @param {string} text @returns {{command: string, layout: string}} */
export function guessSolver(path, text) {
  const solver = SOLVERS.find(({ ending, holds }) => ending.test(path) && holds.test(text));
  return { command: solver?.call(path) ?? "", layout: solver?.layout ?? "free" };
}

/**
 * The key before the number, else its line's first word, else what the nearest line of words above it names.
 * @param {string[]} lines @param {import("./text_view.js").Spot} spot
 */
export function guessName(lines, { line, start }) {
  const before = lines[line].slice(0, start);
  const key = before.match(/([A-Za-z_]\w*)["']?\s*[=:]\s*[("'[]?\s*$/)?.[1] ?? before.match(WORD)?.[0];
  if (key) return key;
  const above = lines.slice(Math.max(0, line - 5), line).findLast((text) => /[A-Za-z]{2}/.test(text)) ?? "";
  return above.match(/=\s*([A-Za-z_]\w*)/)?.[1] ?? above.match(WORD)?.[0] ?? "x";
}

/** Half as much either way. @param {number} value @returns {number[]} */
export function guessBounds(value) {
  const spread = Math.abs(value) / 2 || 1;
  return [value - spread, value + spread].map((bound) => Number(bound.toPrecision(3)));
}

/** @param {string} text As Fortran may write it. */
export const parseNumber = (text) => Number(text.replace(/[dD]/, "e").replace(/(?<=[\d.])(?=[+-])/, "e"));
