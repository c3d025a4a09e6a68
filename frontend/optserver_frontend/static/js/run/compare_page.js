/** Several runs' convergence and fronts on shared axes. */
import { Chart } from "../charts/chart.js";
import { formatNumber } from "../charts/numbers.js";
import { SERIES_COLOURS } from "../charts/surface.js";
import { addChooser, addLogSwitch } from "../charts/tools.js";
import { byId, pageData } from "../dom.js";
import { estimateText } from "./noise.js";
import { axisOf, logAxes, seriesSuitLog } from "./points.js";

const { runs, objectives } = pageData();
const SHAPES = ["dot", "diamond", "ring", "cross"];
const EMPTY = "None of these runs has a feasible result yet.";

function mountProgress(card) {
  const chart = new Chart(card.querySelector(".chart"), { label: card.querySelector("h2").textContent });
  const isLog = objectives.length === 1 && addLogSwitch(card, () => chart.redraw());
  const series = runs.map(({ name, cost, progress }, k) => ({
    type: "steps",
    label: progress.is_estimated ? `${name}, estimated` : name,
    colour: SERIES_COLOURS[k],
    x: progress.calls.length ? [...progress.calls, Math.max(cost, progress.calls.at(-1))] : [],
    y: [...progress.values, ...progress.values.slice(-1)],
  }));
  const title = runs.every(({ calls, cost }) => calls === cost) ? "Solver calls" : "Budget spent";
  chart.show(() => {
    const y = isLog ? axisOf(objectives[0], isLog(seriesSuitLog(series, "y"))) : { title: "Hypervolume" };
    return { x: { title, whole: true, min: 0 }, y, series, empty: EMPTY };
  });
}

function mountFronts(card) {
  const open = (url) => url && location.assign(url);
  const chart = new Chart(card.querySelector(".chart"), { label: "Fronts", onPick: open });
  const names = objectives.map(({ name }) => name);
  const [x, y] = ["x", "y"].map((axis, k) => addChooser(card, axis, names, () => chart.redraw(), k));
  const isLog = addLogSwitch(card, () => chart.redraw());
  chart.show(() => {
    const series = runs.map(({ name, url, front, front_values: values, front_estimates: estimates }, k) => ({
      type: "points",
      label: estimates.length ? `${name}, estimated` : name,
      colour: SERIES_COLOURS[k],
      shape: SHAPES[k % SHAPES.length],
      size: 3.6,
      x: values[x()].map((value, i) => estimates[i]?.[names[x()]]?.mean ?? value),
      y: values[y()].map((value, i) => estimates[i]?.[names[y()]]?.mean ?? value),
      ids: front.map((number) => `${url}evaluations/${number}/`),
      describe: (i) => [
        `${name}, evaluation ${front[i]}`,
        ...objectives.map((o, m) => {
          const estimate = estimates[i]?.[o.name];
          const measured = `${o.name}: ${formatNumber(values[m][i])} ${o.unit}`.trim();
          return estimate?.std ? `${measured}, estimated ${estimateText(estimate)}` : measured;
        }),
      ],
    }));
    const [logX, logY] = logAxes(series, isLog);
    return { x: axisOf(objectives[x()], logX), y: axisOf(objectives[y()], logY), series, empty: EMPTY };
  });
}

mountProgress(byId("progress"));
if (objectives.length > 1) mountFronts(byId("fronts"));
