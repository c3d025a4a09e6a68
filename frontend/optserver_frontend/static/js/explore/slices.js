/** The grid of sliders and slices. Only the variables in view are predicted. */
import { byId, fill, h } from "../dom.js";
import { OutputRow } from "./output_row.js";
import { Slider } from "./slider.js";
import { complain, oneAtATime } from "./state.js";
import { chanceText } from "./values.js";

const AHEAD = 100; // pixels, to either side of the view
const RARE_FAILURE = 0.05;

/** The answer has the design first, and then each slice in turn. */
function splitSlices({ variables, along }) {
  let end = 1;
  return variables.map((column, k) => {
    const start = end;
    end += along[k].length;
    return { column, values: along[k], of: (all) => all.slice(start, start + along[k].length) };
  });
}

function showVerdict(state) {
  const { solved, mistakes, excesses, chanceFeasible, chanceOfFailure } = state.sliced;
  const broken = Object.keys(excesses).filter((name) => excesses[name][0] > 0);
  const link =
    solved && h("a", { href: `${state.page.urls.run}evaluations/${solved.number}/` }, `evaluation ${solved.number}`);
  const say = (text) => h("span", { class: "predicted" }, text);
  const isOpen = !solved && !mistakes.length;
  const isFitting = state.page.hasConstraints && chanceFeasible === null;
  fill(
    byId("verdict"),
    solved ? h("span", { class: "solved" }, "● This design is ", link, ".") : say("≈ This design has no result."),
    isFitting && h("span", { class: "muted" }, "Fitting the constraints…"),
    mistakes.map((cause) => h("span", { class: "bad" }, `Not allowed: ${cause}.`)),
    isOpen && Object.keys(excesses).length > 0 && say(`Chance that it is feasible: ${chanceText(chanceFeasible)}.`),
    isOpen &&
      broken.length > 0 &&
      h("span", { class: "badge bad" }, `Likely to break ${broken.slice(0, 4).join(", ")}`),
    isOpen && chanceOfFailure > RARE_FAILURE && say(`Chance that the solver fails: ${chanceText(chanceOfFailure)}.`),
  );
}

/** @param {import("./state.js").ExploreState} state */
export function mountSlices(card, state) {
  const [frame, grid] = [card.querySelector(".scroll"), card.querySelector(".slice-grid")];
  const sliders = new Map(state.free.map((variable) => [variable.column, new Slider(state, variable)]));
  /** @type {Map<string, OutputRow>} */
  const rows = new Map();
  grid.style.setProperty("--count", Math.max(sliders.size, 1));
  fill(
    grid,
    h("div", { class: "slice-head" }),
    [...sliders.values()].map((slider) => slider.element),
  );

  function listInView() {
    const { left, right } = frame.getBoundingClientRect();
    const isInView = (box) => box.right > left - AHEAD && box.left < right + AHEAD;
    return [...sliders.keys()].filter((column) => isInView(sliders.get(column).element.getBoundingClientRect()));
  }

  function draw() {
    const { excesses, failure, inactive } = state.sliced;
    const slices = splitSlices(state.sliced);
    for (const { column, values, of } of slices) {
      const all = Object.values(excesses).map(of);
      const worst = values.map((_, k) => Math.max(-1e9, ...all.map((one) => one[k])));
      sliders
        .get(column)
        .showSlice({ values, excesses: worst, failure: failure && of(failure), isInactive: inactive[column] });
    }
    for (const row of rows.values()) row.show(slices);
    showVerdict(state);
  }

  let isAxisStale = false;
  let fitted = ""; // the version of which every constraint has its model
  const predict = oneAtATime(async () => {
    const [asked, resetsAxis] = [state.point, isAxisStale];
    isAxisStale = false;
    state.sliced = await state.ask("slices", {
      ...state.place,
      ...(fitted !== state.overview.version && { brief: 1 }),
      moved: state.moved,
      variables: listInView(),
      output: state.outputs,
    });
    if (state.point === asked && `${asked}` !== `${state.sliced.point}`) state.setPoint(state.sliced.point);
    if (resetsAxis) for (const row of rows.values()) row.resetAxis();
    complain("");
    byId("waiting").hidden = true;
    draw();
    state.emit("sliced");
  });

  const summarize = oneAtATime(async () => {
    const { summaries } = state;
    const output = state.outputs.filter((name) => !Object.hasOwn(summaries, name));
    if (!output.length) return;
    Object.assign(summaries, await state.ask("summaries", { output }));
    for (const name of output) rows.get(name)?.resetAxis();
    if (state.sliced) draw();
    state.emit("summaries");
  });

  /** With many constraints this takes a while, in which the sliders already work. */
  const fitConstraints = oneAtATime(async () => {
    const { version } = state.overview;
    if (fitted === version || !state.page.hasConstraints) return;
    await state.ask("slices", { at: state.point });
    fitted = version;
    predict();
  });

  state.on("models outputs", () => {
    for (const [name, row] of rows) {
      if (!state.outputs.includes(name) && rows.delete(name)) row.remove();
    }
    for (const name of state.outputs) {
      if (!rows.has(name)) rows.set(name, new OutputRow(state, name));
      grid.append(...rows.get(name).elements);
    }
    predict().then(summarize).then(fitConstraints);
  });
  state.on("view", () => {
    isAxisStale = true;
    predict();
  });
  state.on("point", () => {
    for (const slider of sliders.values()) slider.followPoint();
    predict();
  });
  const fillView = () =>
    state.sliced && listInView().some((column) => !state.sliced.variables.includes(column)) && predict();
  frame.addEventListener("scroll", fillView);
  addEventListener("resize", fillView);
  state.on("sliced", fillView);
}
