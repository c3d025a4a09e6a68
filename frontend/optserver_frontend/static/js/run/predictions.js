/** What the model expected of each design against what the solver found, as in the first paper's figure 4. */
import { withUnit } from "../charts/numbers.js";
import { extent } from "../charts/scales.js";
import { addChooser, addLogSwitch } from "../charts/tools.js";
import { evaluationSeries, seriesSuitLog, storeChart } from "./points.js";

export function whyNoPredictions(store) {
  if (store.run.settings.algorithm === "ga") return "The plain genetic algorithm makes no predictions.";
  return "Predictions begin once the model has results to learn from.";
}

export function mountPredictions(card, store) {
  const redraw = () => chart.redraw();
  const chosen = addChooser(
    card,
    "Objective",
    store.objectives.map(({ name }) => name),
    redraw,
  );
  const isLog = addLogSwitch(card, redraw);
  const chart = storeChart(card, store, () => {
    const objective = store.objectives[chosen()];
    const series = Object.values(
      evaluationSeries(
        store,
        (row) => objective.values[row],
        (row) => objective.predicted[row],
      ),
    );
    const log = isLog(seriesSuitLog(series, "x") && extent(series.map((one) => one.y))[0] > 0);
    const ends = extent(
      series.flatMap((one) => [one.x, one.y]),
      log,
    );
    /** @type {import("../charts/marks.js").Series} */
    const diagonal = {
      type: "line",
      x: ends,
      y: ends,
      label: "A perfect prediction",
      colour: "muted",
      size: 1,
      dashed: true,
      guide: true,
    };
    return {
      x: { title: `Exact ${withUnit(objective)}`, log },
      y: { title: `Predicted ${withUnit(objective)}`, log },
      series: [diagonal, ...series],
      empty: store.isFiltered ? "No design with a prediction passes the filters." : whyNoPredictions(store),
    };
  });
}
