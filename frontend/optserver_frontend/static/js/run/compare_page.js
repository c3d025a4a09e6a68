/** Several runs' convergence and fronts on shared axes. */
import { Chart } from "../charts/chart.js";
import { formatNumber } from "../charts/numbers.js";
import { SERIES_COLOURS } from "../charts/surface.js";
import { addChooser, addLogSwitch } from "../charts/tools.js";
import { byId, pageData } from "../dom.js";
import { axisOf, logAxes, seriesSuitLog } from "./points.js";

const { runs, objectives } = pageData();
const SHAPES = ["dot", "diamond", "ring", "cross"];
const EMPTY = "None of these runs has a feasible result yet.";

function mountProgress(card) {
  const chart = new Chart(card.querySelector(".chart"), { label: card.querySelector("h2").textContent });
  const isLog = objectives.length === 1 && addLogSwitch(card, () => chart.redraw());
  const series = runs.map(({ name, calls, progress }, k) => ({
    type: "steps",
    label: name,
    colour: SERIES_COLOURS[k],
    x: progress.calls.length ? [...progress.calls, Math.max(calls, progress.calls.at(-1))] : [],
    y: [...progress.values, ...progress.values.slice(-1)],
  }));
  chart.show(() => {
    const y = isLog ? axisOf(objectives[0], isLog(seriesSuitLog(series, "y"))) : { title: "Hypervolume" };
    return { x: { title: "Solver calls", whole: true, min: 0 }, y, series, empty: EMPTY };
  });
}

function mountFronts(card) {
  const open = (url) => url && location.assign(url);
  const chart = new Chart(card.querySelector(".chart"), { label: "Fronts", onPick: open });
  const names = objectives.map(({ name }) => name);
  const [x, y] = ["x", "y"].map((axis, k) => addChooser(card, axis, names, () => chart.redraw(), k));
  const isLog = addLogSwitch(card, () => chart.redraw());
  chart.show(() => {
    const series = runs.map(({ name, url, front, front_values: values }, k) => ({
      type: "points",
      label: name,
      colour: SERIES_COLOURS[k],
      shape: SHAPES[k % SHAPES.length],
      size: 3.6,
      x: values[x()],
      y: values[y()],
      ids: front.map((number) => `${url}evaluations/${number}/`),
      describe: (i) => [
        `${name}, evaluation ${front[i]}`,
        ...objectives.map((o, m) => `${o.name}: ${formatNumber(values[m][i])} ${o.unit}`),
      ],
    }));
    const [logX, logY] = logAxes(series, isLog);
    return { x: axisOf(objectives[x()], logX), y: axisOf(objectives[y()], logY), series, empty: EMPTY };
  });
}

mountProgress(byId("progress"));
if (objectives.length > 1) mountFronts(byId("fronts"));
