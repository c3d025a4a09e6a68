// A study's page: draws the chosen variants, and keeps the page current while the study runs.
import { followAddress, writeAddress } from "./address.js";
import { Chart } from "./charts/chart.js";
import { formatCount, formatNumber } from "./charts/numbers.js";
import { suitsLog } from "./charts/scales.js";
import { SERIES_COLOURS } from "./charts/surface.js";
import { byId } from "./dom.js";
import { poll } from "./polling.js";

const REFRESH_MS = 2000;
const IDLE_MS = 15000; // a study that is not running may still be resumed elsewhere

const boxes = () => [...document.querySelectorAll("#variants input")];
const chart = new Chart(byId("convergence"), { label: "Convergence of each variant" });
const readFindings = () => JSON.parse(byId("findings").textContent);
let findings = readFindings();
/** @type {number[] | null} The variants that the reader has ticked. Until then, the leading ones are drawn. */
let chosen = null;
/** @type {string | null} "log" or "linear", once the reader has chosen. */
let scale = null;

/** @returns {Record<"band" | "line", import("./charts/marks.js").Series>} */
function seriesOf(variant, colour) {
  const { calls: x, median, lower_quartile: low, upper_quartile: high, counted, label } = variant;
  const describe = (i) => [
    label,
    `Median ${formatNumber(median[i])} after ${formatCount(x[i])} evaluations`,
    `Middle half ${formatNumber(low[i])} to ${formatNumber(high[i])}, of ${counted[i]} runs`,
  ];
  const gaps = (values) => values.map((value, i) => (low[i] === null || high[i] === null ? NaN : value));
  return {
    band: { type: "band", x, y: gaps(high), low: gaps(low), colour, alpha: 0.14, describe },
    line: { type: "line", x, y: median.map((value) => value ?? NaN), colour, label, describe },
  };
}

function draw() {
  const leading = boxes().slice(0, SERIES_COLOURS.length - 2);
  const shown = (chosen ?? leading.map((box) => Number(box.value))).toSorted((a, b) => a - b);
  for (const box of boxes()) box.checked = shown.includes(Number(box.value));
  const few = findings.variants.length <= SERIES_COLOURS.length; // then each keeps its colour
  const drawn = shown.map((index, k) =>
    seriesOf(findings.variants[index], SERIES_COLOURS[(few ? index : k) % SERIES_COLOURS.length]),
  );
  const medians = drawn.flatMap(({ line }) => Array.from(line.y)).filter(Number.isFinite);
  byId("log").disabled = !medians.every((value) => value > 0);
  const suited = findings.measure === "best" && drawn.some(({ line }) => suitsLog(line.y));
  byId("log").checked = scale ? scale === "log" : suited;
  chart.show({
    x: { title: "Evaluations", whole: true, min: 0 },
    y: { title: findings.title, log: byId("log").checked && !byId("log").disabled },
    series: medians.length ? [...drawn.map(({ band }) => band), ...drawn.map(({ line }) => line)] : [],
    empty: shown.length ? "No variant has a feasible design in half of its runs yet." : "Tick a variant below.",
  });
}

/** @param {Document} fresh */
function show(fresh) {
  if (fresh.getElementById("findings").textContent === byId("findings").textContent) return;
  const focused = document.activeElement?.id;
  for (const part of fresh.querySelectorAll("[data-live]")) byId(part.id).replaceWith(part);
  byId(focused)?.focus({ preventScroll: true });
  findings = readFindings();
  draw();
}

addEventListener("change", ({ target }) => {
  if (target === byId("log")) {
    scale = byId("log").checked ? "log" : "linear";
    writeAddress("scale", scale);
  } else {
    chosen = boxes().flatMap((box) => (box.checked ? [Number(box.value)] : []));
    writeAddress("variants", chosen.join(",") || "none");
  }
  draw();
});

followAddress((query) => {
  const indices = query.get("variants")?.split(",").map(Number);
  chosen = indices?.filter((index) => index in findings.variants) ?? null;
  scale = query.get("scale");
  draw();
});
poll(location.pathname, show, () => (findings.state === "running" ? REFRESH_MS : IDLE_MS));
