/** The card of the contour plot. Until the user chooses, its variables are the two most important numbers. */
import { writeAddress } from "../address.js";
import { fill, h, part } from "../dom.js";
import { ContourChart } from "./contour_chart.js";
import { dimmedUntilAnswered, whenSettled } from "./settling.js";
import { oneAtATime } from "./state.js";
import { isChoice } from "./values.js";

/** @param {import("./state.js").ExploreState} state */
export function mountContours(card, state) {
  card.hidden = state.free.length < 2;
  if (card.hidden) return;
  const chart = new ContourChart(card.querySelector(".chart"), state);
  const [output, x, y] = ["output", "x", "y"].map((name) => part(card, name));
  const query = new URLSearchParams(location.search);
  const wanted = ["x", "y"].map((key) => state.free.find((variable) => variable.name === query.get(key)));
  let isChosen = wanted.every(Boolean);
  for (const [k, menu] of [x, y].entries()) {
    fill(
      menu,
      state.free.map(({ column, name }) => h("option", { value: column }, name)),
    );
    menu.value = (isChosen ? wanted : state.free)[k].column;
  }

  const showError = (error) => Object.assign(chart, { plane: null, emptyText: error.message }).redraw();
  const predict = oneAtATime(
    dimmedUntilAnswered(state, card, async () => {
      const name = output.value;
      chart.plane = {
        ...(await state.ask("plane", { ...state.place, variables: [x.value, y.value], output: name })),
        name,
      };
      chart.redraw();
    }),
    showError,
  );
  const ask = whenSettled(card, predict);

  state.on("models outputs", () => {
    const before = output.value || query.get("contours");
    fill(
      output,
      state.outputs.map((name) => h("option", { value: name, selected: name === before }, name)),
    );
  });
  state.on("summaries", () => {
    const importance = state.summaries[output.value]?.importance;
    if (!isChosen && importance) {
      const ranked = state.free.toSorted(
        (a, b) => Number(isChoice(a)) - Number(isChoice(b)) || importance[b.name] - importance[a.name],
      );
      [x.value, y.value] = ranked
        .slice(0, 2)
        .map(({ column }) => column)
        .toSorted((a, b) => a - b);
    }
    ask();
  });
  state.on("sliced", ask);
  card.querySelector("header").addEventListener("change", ({ target }) => {
    const other = target === x ? y : x;
    if (x.value === y.value) other.selectedIndex = target.selectedIndex ? 0 : 1;
    isChosen = true;
    writeAddress("contours", output.value);
    writeAddress("x", state.variables[x.value].name);
    writeAddress("y", state.variables[y.value].name);
    predict();
  });
}
