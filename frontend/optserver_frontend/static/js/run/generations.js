/** What became of each generation's candidates, as in figure 6 of Giotis, Giannakoglou and Périaux. */
import { Chart } from "../charts/chart.js";
import { formatCount, formatNumber } from "../charts/numbers.js";
import { addLogSwitch } from "../charts/tools.js";
import { FAILED, OK, PRUNED, QUEUED, RUNNING } from "./store.js";

const MOST_BARS = 120; // past this, a bar is the mean of several generations
const LAYERS = [
  { label: "Exact", colour: "blue" },
  { label: "Failed", colour: "red" },
  { label: "Pruned", colour: "purple" },
  { label: "No result yet", colour: "sky", alpha: 0.5 },
  { label: "Repeated", colour: "yellow" },
  { label: "Screened out", colour: "faint" },
];
const LAYER_OF = { [OK]: 0, [FAILED]: 1, [PRUNED]: 2, [QUEUED]: 3, [RUNNING]: 3 };
const LOG_FLOOR = 0.5;

/** A row for each layer and a column for each bar. */
function count(store, span) {
  const { last, repeated, screenedOut } = store.generations;
  const counts = LAYERS.map(() => new Float64Array(Math.ceil(last / span)));
  const bar = (generation) => Math.floor((generation - 1) / span);
  const { status, generation } = store.rows;
  for (let row = 0; row < store.count; row++) {
    if (generation[row] && status[row] in LAYER_OF) counts[LAYER_OF[status[row]]][bar(generation[row])]++;
  }
  for (let number = 1; number <= last; number++) {
    counts[4][bar(number)] += repeated[number] ?? 0;
    counts[5][bar(number)] += screenedOut[number] ?? 0;
  }
  return counts;
}

export function mountGenerations(card, store) {
  const chart = new Chart(card.querySelector(".chart"), { label: "Generations" });
  const isLog = addLogSwitch(card, () => chart.redraw());
  const sum = (values) => values.reduce((total, value) => total + value, 0);

  chart.show(() => {
    const { last } = store.generations;
    const span = Math.ceil(last / MOST_BARS) || 1;
    const counts = count(store, span);
    const log = isLog(sum(counts[5]) > 20 * sum(counts.slice(0, 4).map(sum)));
    const ends = (k) => [k * span + 1, Math.min((k + 1) * span, last)];
    const x = counts[0].map((_, k) => k * span + (span + 1) / 2);
    const describe = (k) => [
      span > 1 ? `Generations ${ends(k).join(" to ")}` : `Generation ${k + 1}`,
      ...LAYERS.flatMap(({ label }, layer) => (counts[layer][k] ? `${label}: ${formatCount(counts[layer][k])}` : [])),
    ];
    let top = x.map(() => 0);
    const floored = (values) => (log ? values.map((value) => Math.max(value, LOG_FLOOR)) : values);
    const series = LAYERS.flatMap((look, layer) => {
      const low = top;
      top = low.map((value, k) => value + counts[layer][k] / (ends(k)[1] - ends(k)[0] + 1));
      return sum(counts[layer])
        ? { ...look, type: "bars", x, y: floored(top), low: floored(low), size: span, describe }
        : [];
    });
    return {
      x: { title: "Generation", whole: true, min: 0.5, max: Math.max(x.length * span, 8) + 0.5 },
      y: {
        title: "Candidates",
        log,
        min: log ? LOG_FLOOR : 0,
        whole: true,
        format: (value) => (value < 1 && log ? "" : formatNumber(value)),
      },
      series,
      empty: "No generation has been bred yet.",
    };
  });
  store.on("evaluations generations", () => chart.redraw());
}
