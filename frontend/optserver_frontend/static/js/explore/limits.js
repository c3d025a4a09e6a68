/** The constraints and bounds that the starting design reaches, and what relaxing each constraint would gain. */
import { formatNumber, formatShare, withUnit } from "../charts/numbers.js";
import { fill, h, part } from "../dom.js";
import { whenSettled } from "./settling.js";
import { oneAtATime } from "./state.js";
import { isChoice } from "./values.js";

const AT_BOUND = 1e-3; // of a range
const NO_GAIN = 1e-5; // of the objective

function listBounds(state) {
  return state.free.flatMap((variable) => {
    const warp = variable.log ? Math.log : (value) => value;
    const [lower, upper, value] = [variable.lower, variable.upper, state.start.point[variable.column]].map(warp);
    const share = (value - lower) / (upper - lower);
    if (isChoice(variable) || Math.min(share, 1 - share) > AT_BOUND) return [];
    return `${variable.name} (${share < 0.5 ? "lower" : "upper"})`;
  });
}

function gainText(gain, objective, size) {
  if (gain === null) return "–";
  if (gain <= NO_GAIN * size) return "nothing";
  return `≈ ${formatNumber(gain, 2)} ${objective.unit}${size ? ` (${formatShare(gain / size)})` : ""}`;
}

const marginNote = () => h("div", { class: "muted small" }, "with its margin");

function activeTable(state, active) {
  const objective = state.page.columns.find((column) => column.kind === "objective");
  const size = Math.abs(state.start.values?.[objective?.name] ?? 0);
  const headings = ["Limit", ...(objective ? ["1% more room", `Improvement in ${objective.name}`] : [])];
  const row = ({ name, limit, relaxed_limit, gain }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, withUnit(state.describe(name))),
      h("td", { class: "num" }, formatNumber(limit, 5), state.describe(name).margin > 0 && marginNote()),
      objective && h("td", { class: "num" }, formatNumber(relaxed_limit, 5)),
      objective && h("td", { class: "num predicted" }, gainText(gain, objective, size)),
    );
  const head = h(
    "tr",
    {},
    h("th", {}, "Active constraint"),
    headings.map((text) => h("th", { class: "num" }, text)),
  );
  return h("table", {}, h("thead", {}, head), h("tbody", {}, active.map(row)));
}

/** @param {import("./state.js").ExploreState} state */
export function mountLimits(card, state) {
  const body = part(card, "body");
  const say = (text) => h("p", { class: "caption" }, text);
  let shown = "";
  const find = oneAtATime(
    async () => {
      const { start, overview } = state;
      if (shown === `${overview.version} ${start.number}`) return;
      shown = `${overview.version} ${start.number}`;
      fill(part(card, "about"), start.number ? `Evaluation ${start.number}` : start.label);
      fill(body, say("Looking…"));
      const [active, bounds] = [await state.ask("limits", { at: start.point }), listBounds(state)];
      fill(
        body,
        active.length ? activeTable(state, active) : say("No constraint is within 1% of its limit."),
        bounds.length > 0 && say(`At a bound: ${bounds.join(", ")}.`),
      );
    },
    (error) => fill(body, say(error.message)),
  );
  state.on("sliced", whenSettled(card, find));
}
