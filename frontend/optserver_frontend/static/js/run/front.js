/** Any column against any other. With several objectives it starts as the Pareto front. */
import { addChooser, addLogSwitch } from "../charts/tools.js";
import { part } from "../dom.js";
import { estimateSeries } from "./noise.js";
import { axisOf, evaluationSeries, logAxes, storeChart, whyEmpty } from "./points.js";

/** Replaces any that the card has. What the user chose comes back from the address. */
function addAxisChoosers(card, store, changed) {
  const { columns, objectives } = store;
  const varying = [...columns.keys()].filter((k) => !columns[k].isConstant);
  const firstOutput = varying.find((k) => columns[k].kind !== "variable");
  const y = objectives.length > 1 ? 1 : (firstOutput ?? varying[0]);
  const x = objectives.length > 1 ? 0 : (varying.find((k) => k !== y) ?? y);
  const names = columns.map((column) => column.name);
  const tools = part(card, "tools");
  for (const old of tools.querySelectorAll("label.tool")) old.remove();
  const buttons = [...tools.children];
  const choosers = [addChooser(card, "x", names, changed, x), addChooser(card, "y", names, changed, y)];
  tools.append(...buttons);
  return choosers;
}

export function mountFront(card, store) {
  const redraw = () => chart.redraw();
  const isLog = addLogSwitch(card, redraw);
  let [chosenX, chosenY] = addAxisChoosers(card, store, redraw);
  store.on("columns", () => {
    [chosenX, chosenY] = addAxisChoosers(card, store, redraw);
    redraw();
  });

  const chart = storeChart(card, store, () => {
    const [x, y] = [store.columns[chosenX()], store.columns[chosenY()]];
    const series = Object.values(
      evaluationSeries(
        store,
        (row) => x.values[row],
        (row) => y.values[row],
      ),
    );
    if ([...store.front].some((number) => store.estimate(x, number) || store.estimate(y, number))) {
      const place = (column) => (number) =>
        store.estimate(column, number) ?? { mean: column.values[number - 1], std: 0 };
      const shown = [...store.front].filter((number) => store.passing[number - 1]);
      series.push(...estimateSeries(shown, place(x), place(y)));
    }
    const [logX, logY] = logAxes(series, isLog);
    return { x: axisOf(x, logX), y: axisOf(y, logY), series, empty: whyEmpty(store) };
  });
  store.on("run", redraw);
  return chart;
}
