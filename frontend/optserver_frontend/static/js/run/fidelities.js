/** What the run has spent at each fidelity, and how well the cheap ones agree with the last. */
import { Chart } from "../charts/chart.js";
import { formatCount, formatNumber, formatShare, withUnit } from "../charts/numbers.js";
import { extent } from "../charts/scales.js";
import { addChooser } from "../charts/tools.js";
import { h, part, refill } from "../dom.js";
import { followFinding } from "./findings.js";
import { notify } from "./notices.js";

const COLOURS = ["green", "blue", "purple", "orange"];
const SET_ASIDE = "The search has set it aside.";

function costTable(levels) {
  const total = levels.reduce((sum, { spent }) => sum + spent, 0);
  const number = (text, tag = "td") => h(tag, { class: "num" }, text);
  const headings = ["Cost of one", "Solves", "Spent", "Share"].map((text) => number(text, "th"));
  const rows = levels.map(({ name, cost, is_measured, solves, failed, spent }) =>
    h(
      "tr",
      {},
      h("td", {}, name),
      number(is_measured && !solves ? "–" : [formatNumber(cost, 2), is_measured && h("small", {}, " measured")]),
      number([formatCount(solves), failed > 0 && h("small", { class: "bad" }, ` ${formatCount(failed)} failed`)]),
      number(formatNumber(spent, 3)),
      number(total ? formatShare(spent / total) : "–"),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, h("th", {}, "Level"), headings)), h("tbody", {}, rows));
}

function describeOutput({ name, unit, offset, share, rank_correlation: correlation }) {
  const size = share === null ? `${formatNumber(Math.abs(offset), 2)} ${unit}`.trim() : formatShare(Math.abs(share));
  const bias = offset ? `is typically ${size} too ${offset > 0 ? "high" : "low"}` : "is typically the same";
  if (correlation === null) return `${name} ${bias}.`;
  const order = correlation > 0.9 ? "well" : correlation > 0.6 ? "fairly well" : "poorly";
  return `${name} ${bias}, and ranks designs ${order} (rank correlation ${formatNumber(correlation, 2)}).`;
}

function verdict({ name, evaluations, outputs, warning }, last) {
  if (!evaluations.length && !warning)
    return h("p", { class: "muted" }, `No design is solved at ${name} and ${last} yet.`);
  const compared = `${name} against ${last}, on ${formatCount(evaluations.length)} design${evaluations.length === 1 ? "" : "s"}`;
  return h(
    "div",
    {},
    evaluations.length > 0 && h("p", {}, h("strong", {}, compared)),
    outputs.map((output) => h("p", {}, describeOutput(output))),
    warning && h("p", { class: "notice warning" }, warning),
  );
}

/** @returns {import("../charts/chart.js").Plot} */
function agreementPlot(cheapLevels, last, column, trouble) {
  /** @type {import("../charts/marks.js").Series[]} */
  const series = cheapLevels.map(({ name, evaluations, outputs }, k) => {
    const { last: x = [], cheap: y = [] } = outputs.find((output) => output.name === column.name) ?? {};
    const describe = (i) => [
      `Evaluation ${evaluations[i]}`,
      `${last}: ${formatNumber(x[i])}`,
      `${name}: ${formatNumber(y[i])}`,
    ];
    return { type: "points", x, y, ids: evaluations, label: name, colour: COLOURS[k], size: 3.5, describe };
  });
  const ends = extent(series.map(({ x }) => x));
  if (ends[0] <= ends[1])
    series.unshift({ type: "line", x: ends, y: ends, label: "Full agreement", colour: "muted", size: 1, dashed: true });
  const cheap = cheapLevels.length === 1 ? cheapLevels[0].name : "a cheaper level";
  return {
    x: { title: `${withUnit(column)} at ${last}` },
    y: { title: `${withUnit(column)} at ${cheap}`, shortTitle: `At ${cheap}` },
    series,
    empty: trouble ?? "Designs appear here once they are solved at two levels.",
  };
}

export function mountFidelities(card, chartCard, store) {
  const columns = store.columns.filter(({ kind }) => kind === "objective" || kind === "constraint");
  const [last] = store.run.fidelities;
  let [levels, trouble] = [[], "Loading…"];
  const chart = new Chart(chartCard.querySelector(".chart"), {
    label: "Agreement of the levels",
    onPick: (number, event) => store.pick(number, event),
    onOpen: (number) => location.assign(store.evaluationUrl(number)),
  });
  const draw = () => columns.length && chart.show(agreementPlot(levels.slice(0, -1), last, columns[chosen()], trouble));
  const chosen = addChooser(
    chartCard,
    "Output",
    columns.map(({ name }) => name),
    draw,
  );
  draw();
  // The whole page stands for the panel, so that a warning does not wait until the panel is in view.
  followFinding(document.body, store, "fidelities", (answer, message) => {
    [levels, trouble] = [answer ?? [], message];
    refill(part(card, "costs"), answer ? costTable(levels) : h("p", { class: "empty" }, message));
    refill(
      part(card, "verdicts"),
      levels.slice(0, -1).map((level) => verdict(level, last)),
    );
    const warnings = levels.filter(({ warning }) => warning).map(({ warning }) => `${warning} ${SET_ASIDE}`);
    const link = h("a", { class: "nowrap", href: "#fidelities" }, "See the levels");
    notify("fidelities", store.run.settings.algorithm === "auto" ? warnings.join("\n") : "", "warning", link);
    draw();
  });
}
