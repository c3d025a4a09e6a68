/** The model's typical error over the run, beside the error of knowing nothing. */
import { Chart } from "../charts/chart.js";
import { formatCount, formatNumber, withUnit } from "../charts/numbers.js";
import { suitsLog } from "../charts/scales.js";
import { fill, part } from "../dom.js";
import { followByObjective } from "./findings.js";
import { whyNoPredictions } from "./predictions.js";

const SUMMARIZED = 3; // windows; one alone is too noisy for a verdict

function summary(windows) {
  const recent = windows.filter((window) => window.rank_correlation !== null).slice(-SUMMARIZED);
  if (!recent.length) return "";
  const count = recent.reduce((sum, window) => sum + window.count, 0);
  const correlation = recent.reduce((sum, window) => sum + window.count * window.rank_correlation, 0) / count;
  // Below this, chance alone gives as high a rank correlation one time in twenty.
  const chance = 1.645 / Math.sqrt(count - recent.length);
  const verdict =
    correlation < chance ? "not clearly better than chance" : correlation > 0.8 ? "well" : "better than chance";
  return `It ranked the last ${formatCount(count)} results ${verdict} (rank correlation ${formatNumber(correlation, 2)}).`;
}

export function mountAccuracy(card, store) {
  const chart = new Chart(card.querySelector(".chart"), { label: "Accuracy of the model" });

  function show(answer, chosen, trouble) {
    const windows = answer?.[chosen].windows ?? [];
    const x = windows.map(({ last }) => last);
    const describe = (k) => [
      `Evaluations ${windows[k].first} to ${windows[k].last}`,
      `Median error: ${formatNumber(windows[k].error)}`,
      `Spread of results: ${formatNumber(windows[k].spread)}`,
      `Rank correlation: ${formatNumber(windows[k].rank_correlation, 2)}`,
    ];
    const [errors, spreads] = [windows.map(({ error }) => error), windows.map(({ spread }) => spread)];
    const log = suitsLog([...errors, ...spreads]);
    const tooThin =
      store.run.settings.algorithm === "ga"
        ? whyNoPredictions(store)
        : "Too few predictions to tell: it takes 10 with results.";
    chart.show({
      x: { title: "Evaluation", whole: true, min: windows[0]?.first },
      y: { title: `Error in ${withUnit(store.objectives[chosen])}`, log, min: log ? undefined : 0 },
      series: [
        { type: "line", x, y: spreads, label: "Spread of results", colour: "muted", size: 1.2, dashed: true, describe },
        { type: "line", x, y: errors, label: "Median error of predictions", colour: "blue", describe },
        { type: "points", x, y: spreads, colour: "muted", shape: "ring", size: 2.5, describe },
        { type: "points", x, y: errors, colour: "blue", size: 2.5, describe },
      ],
      empty: trouble ?? tooThin,
    });
    fill(part(card, "caption"), summary(windows));
  }

  followByObjective(card, store, "accuracy", show);
}
