/** Any column against any other. With several objectives it starts as the Pareto front. */
import { addChooser, addLogSwitch } from "../charts/tools.js";
import { axisOf, evaluationSeries, logAxes, storeChart, whyEmpty } from "./points.js";

export function mountFront(card, store) {
  const names = store.columns.map((column) => column.name);
  const several = store.objectives.length > 1;
  const [firstY, firstX = firstY] = [...store.columns.keys()].filter((k) => !store.columns[k].isConstant);
  const redraw = () => chart.redraw();
  const chosenX = addChooser(card, "x", names, redraw, several ? 0 : firstX);
  const chosenY = addChooser(card, "y", names, redraw, several ? 1 : firstY);
  const isLog = addLogSwitch(card, redraw);

  const chart = storeChart(card, store, () => {
    const [x, y] = [store.columns[chosenX()], store.columns[chosenY()]];
    const series = Object.values(
      evaluationSeries(
        store,
        (row) => x.values[row],
        (row) => y.values[row],
      ),
    );
    const [logX, logY] = logAxes(series, isLog);
    return { x: axisOf(x, logX), y: axisOf(y, logY), series, empty: whyEmpty(store) };
  });
  store.on("run", redraw);
  return chart;
}
