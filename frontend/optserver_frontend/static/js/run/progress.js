/** What solvers show on their way: the solves under way, live, over the curves of those that have ended. */
import { keepInAddress } from "../address.js";
import { Chart } from "../charts/chart.js";
import { formatNumber } from "../charts/numbers.js";
import { paced } from "../charts/pacing.js";
import { extent, suitsLog } from "../charts/scales.js";
import { addLogSwitch } from "../charts/tools.js";
import { fill, h, part } from "../dom.js";
import { Refused, getJson } from "../requests.js";

/** @typedef {{number: number, status: string, x: number[], y: (number | null)[]}} ProgressCurve */

const PERIOD_MS = 1500;
const LONGEST_WAIT_MS = 30_000; // between looks, while no solver has shown any progress
const START_SHARE = 0.15; // of the steps, whose swings would flatten the rest of the chart
const LOOKS = {
  ok: { label: "Finished", colour: "faint", size: 1.1 },
  failed: { label: "Failed", colour: "red", size: 1, alpha: 0.5 },
  pruned: { label: "Pruned", colour: "purple", size: 1, alpha: 0.6 },
  best: { label: "Best", colour: "orange", size: 1.8 },
  running: { label: "Under way", colour: "green", size: 1.8 },
  chosen: { label: "Selected", colour: "blue", size: 2.4 },
};
const isOpen = ({ status }) => status === "running" || status === "queued";

/** The range of the curves past their start. @param {ProgressCurve[]} curves @param {boolean} log */
function findRange(curves, log) {
  const [first, last] = extent(curves.map(({ x }) => x));
  const start = first + START_SHARE * (last - first);
  const tails = curves.map(({ x, y }) => y.filter((_, k) => x[k] >= start || k === x.length - 1));
  const [low, high] = extent(tails, log);
  if (!(low < high)) return {};
  const room = log ? (high / low) ** 0.06 : 0.06 * (high - low);
  return log ? { min: low / room, max: high * room } : { min: low - room, max: high + room };
}

/**
 * @param {ProgressCurve[]} curves @param {string} column @param {{best: number, chosen: number[]}} marked
 * @returns {any[]} A line for each curve, and a mark at the end of each that has no result.
 */
function listSeries(curves, column, { best, chosen }) {
  const kindOf = ({ number, status }) => (chosen.includes(number) ? "chosen" : number === best ? "best" : status);
  return Object.entries(LOOKS).flatMap(([kind, look]) => {
    const own = curves.filter((curve) => kindOf(curve) === kind);
    const label = kind === "chosen" && own.length === 1 ? `Evaluation ${own[0].number}` : look.label;
    return own.flatMap(({ number, status, x, y }, k) => {
      const describe = (i) => [
        `Evaluation ${number} · ${status}`,
        `Step ${formatNumber(x[i], 6)}`,
        `${column}: ${formatNumber(y[i] ?? NaN, 5)}`,
      ];
      const line = { ...look, type: "line", label: k ? "" : label, x, y, describe, ids: x.map(() => number) };
      const shape = status === "running" ? "dot" : "cross";
      const end = { type: "points", shape, colour: look.colour, x: x.slice(-1), y: y.slice(-1), guide: true };
      return status === "ok" ? line : [line, end];
    });
  });
}

/**
 * The card stays hidden until a solver has shown some progress.
 * @param {HTMLElement} card
 * @param {object} source
 * @param {string} source.url The run's.
 * @param {() => {best: number, chosen: number[]}} source.marked
 * @param {() => boolean} source.isLive Whether a solver is running.
 * @param {(number: number, event: Event) => void} source.onPick
 * @returns {() => void} Call it when the run or what is marked has changed.
 */
export function followProgress(card, { url, marked, isLive, onPick }) {
  const chart = new Chart(card.querySelector(".chart"), { label: "Progress", onPick });
  const menu = h("select", { "aria-label": "What to show", onchange: () => refresh() });
  part(card, "tools").append(h("label", { class: "tool" }, menu));
  const isLog = addLogSwitch(card, () => chart.redraw());
  const key = `${card.id}-column`;
  let shown = { query: "", cursor: "", column: "", columns: [], curves: [] };
  let [isBusy, isStale, wait, timer] = [false, false, PERIOD_MS, 0];

  function take(found, query, isPartial) {
    const ended = isPartial ? shown.curves.filter((curve) => !isOpen(curve)) : [];
    if (found.columns.join("\n") !== shown.columns.join("\n")) {
      fill(menu, ...found.columns.map((name) => new Option(name, name)));
      if (card.hidden) keepInAddress(menu, key);
      menu.value = found.column;
      menu.hidden = found.columns.length < 2;
    }
    shown = { ...found, query, curves: [...ended, ...found.curves] };
    card.hidden &&= !found.columns.length;
    chart.redraw();
  }

  async function load() {
    isStale = true;
    if (isBusy) return;
    [isBusy, isStale] = [true, false];
    const { best, chosen } = marked();
    const column = menu.value || new URLSearchParams(location.search).get(key) || "";
    const query = `${new URLSearchParams({ column, evaluations: [best, ...chosen].join(",") })}`;
    const cursor = query === shown.query ? shown.cursor : "";
    try {
      const found = await getJson(`${url}progress?${query}&cursor=${cursor}`);
      take(found, query, found.cursor === cursor);
    } catch (error) {
      if (error instanceof Refused) return;
      isStale = true;
    }
    isBusy = false;
    wait = card.hidden ? Math.min(2 * wait, LONGEST_WAIT_MS) : PERIOD_MS;
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = 0;
      if (isStale || isLive()) refresh();
    }, wait);
  }

  const loadInView = paced(card, load);
  const refresh = () => (card.hidden ? load() : loadInView());
  chart.show(() => {
    const log = isLog(suitsLog(...shown.curves.map(({ y }) => y)));
    const y = { title: shown.column, log, ...findRange(shown.curves, log) };
    return { x: { title: "Step" }, y, series: listSeries(shown.curves, shown.column, marked()) };
  });
  load();
  return () => {
    chart.redraw();
    if (timer) isStale = true;
    else refresh();
  };
}
