/** With one objective: every result in order, and the best so far. */
import { addLogSwitch } from "../charts/tools.js";
import { axisOf, evaluationSeries, seriesSuitLog, storeChart, whyEmpty } from "./points.js";

/** @returns {import("../charts/marks.js").Series} */
function bestSoFar(store) {
  const [{ values, goal }] = store.objectives;
  const { feasible, excluded } = store.rows;
  const [x, y] = [[], []];
  const sign = goal === "maximize" ? -1 : 1;
  for (let row = 0; row < store.count; row++) {
    if (!feasible[row] || excluded[row] || sign * values[row] >= sign * y.at(-1)) continue;
    x.push(row + 1);
    y.push(values[row]);
  }
  return { type: "steps", x: [...x, store.count], y: [...y, y.at(-1)], colour: "orange", guide: true };
}

export function mountConvergence(card, store) {
  const [objective] = store.objectives;
  const isLog = addLogSwitch(card, () => chart.redraw());
  const chart = storeChart(card, store, () => {
    const { front, baseline, selected, ...others } = evaluationSeries(
      store,
      (row) => row + 1,
      (row) => objective.values[row],
      {
        pinFailures: true,
      },
    );
    const series = [...Object.values(others), bestSoFar(store), front, baseline, selected];
    const y = axisOf(objective, isLog(seriesSuitLog(series, "y")));
    return { x: { title: "Evaluation", whole: true }, y, series, empty: whyEmpty(store) };
  });
  store.on("run", () => chart.redraw());
  return chart;
}
