/** With one objective: every result in order, and the best so far. */
import { addLogSwitch } from "../charts/tools.js";
import { axisOf, evaluationSeries, seriesSuitLog, storeChart, whyEmpty } from "./points.js";

/** @returns {import("../charts/marks.js").Series} */
function bestSoFar(store) {
  const [objective] = store.objectives;
  const { withheld, isEstimated } = store.noise;
  const { feasible, excluded, fidelity } = store.rows;
  const [x, y] = [[], []];
  const sign = objective.goal === "maximize" ? -1 : 1;
  for (let row = 0; row < store.count; row++) {
    const value = isEstimated ? store.rankValue(objective, row + 1) : objective.values[row];
    if (!feasible[row] || fidelity[row] || excluded[row] || sign * value >= sign * y.at(-1) || withheld.has(row + 1))
      continue;
    x.push(row + 1);
    y.push(value);
  }
  const label = isEstimated ? "Best estimate" : undefined;
  return { type: "steps", label, x: [...x, store.count], y: [...y, y.at(-1)], colour: "orange", guide: true };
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
