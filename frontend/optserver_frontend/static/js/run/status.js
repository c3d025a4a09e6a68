/** The run's state, its buttons, its notices and the row of figures. */
import { formatCount, formatDuration, formatNumber, formatShare } from "../charts/numbers.js";
import { paced } from "../charts/pacing.js";
import { byId, h, part, refill } from "../dom.js";
import { changeElement, featured } from "./designs.js";
import { estimateText } from "./noise.js";
import { dismissButton, notify } from "./notices.js";
import { CANCELLED, EARLIER, FAILED, OK, PRUNED, QUEUED, RUNNING, STATUSES } from "./store.js";

const SHOWN_NOTICES = 3;
const COST_ROUNDING = 1e-6;
const KEEPS_ITS_FILES =
  "A run keeps the solver and files that it started with. If you mend those, start a new run from the project.";
/** A cheap or pruned solve costs a fraction. */
const formatCost = (cost) => (cost < 1000 ? String(Number(cost.toFixed(1))) : formatCount(Math.round(cost)));
const plural = (count, word) => `${formatCount(count)} ${word}${count === 1 ? "" : "s"}`;

/** How many of the run's own evaluations have each status, and how many earlier results it has. */
function tally(store) {
  const counts = Object.assign(
    STATUSES.map(() => 0),
    { earlier: 0, stopped: 0, spent: 0, promised: 0 },
  );
  const { status, origin, reason, cost } = store.rows;
  for (let row = 0; row < store.count; row++) {
    const isOpen = status[row] === QUEUED || status[row] === RUNNING;
    if (origin[row] === EARLIER) counts.earlier++;
    if (origin[row] !== EARLIER || isOpen) counts[status[row]]++;
    if (isOpen) counts.promised += cost[row];
    else if (status[row] !== CANCELLED || reason[row]) counts.spent += cost[row];
    if (status[row] === CANCELLED && reason[row]) counts.stopped++; // by hand, which uses up its place in the budget
  }
  return Object.assign(counts, { done: counts[OK] + counts[FAILED] + counts[PRUNED] + counts.stopped });
}

function showFigure(name, value, remark) {
  const [main, below] = part(byId("figures"), name).querySelectorAll("dd");
  refill(main, value);
  if (remark !== undefined) refill(below, remark);
}

function showTime({ run }, { spent }) {
  const running = run.state === "running";
  const seconds = run.seconds + (running ? (performance.now() - run.receivedAt) / 1000 : 0);
  const { budget, stop_after: limit, stop_at_value: target, stop_when_stalled: stall } = run.settings;
  const left = Math.min(run.pace === null ? Infinity : run.pace * (budget - spent), (limit ?? Infinity) - seconds);
  const atMost = target !== null || stall !== null || run.pace === null;
  const roughly = formatDuration(left > 90 ? 60 * Math.round(left / 60) : Math.max(Math.round(left), 1));
  const estimate = left < Infinity ? `${atMost ? "at most" : "about"} ${roughly} left` : "time left not known yet";
  showFigure("time", seconds < 1 ? "0 s" : formatDuration(Math.round(seconds)), running ? estimate : "without pauses");
}

function showBest(store, counts) {
  const number = featured(store);
  const [objective, second] = store.objectives;
  if (!objective) showFigure("best", formatCount(counts[OK]), "a plan with no objective");
  else if (!store.front.size) showFigure("best", "–", number ? "none feasible yet" : "no result yet");
  else if (second) {
    const remark = store.noise.isEstimated ? "by their estimates" : "the best trade-offs";
    showFigure("best", plural(store.front.size, "design"), remark);
  } else if (store.estimate(objective, number)) {
    const [mean, std] = estimateText(store.estimate(objective, number)).split(" ± ");
    const measured = `measured ${formatNumber(objective.values[number - 1], 5)}`;
    showFigure("best", [mean, h("small", {}, ` ±\u00a0${std} ${objective.unit}`)], measured);
  } else {
    const change = changeElement(store, objective, number, "span");
    const value = [formatNumber(objective.values[number - 1], 5), h("small", {}, ` ${objective.unit}`)];
    showFigure("best", value, change ? [change, " from the baseline"] : `evaluation ${number}`);
  }
}

function showCounts(store, counts) {
  const { settings, slots, state } = store.run;
  const earlier = counts.earlier ? ` + ${formatCount(counts.earlier)} earlier` : "";
  const pruned = counts[PRUNED] ? ` · ${formatCount(counts[PRUNED])} pruned` : "";
  const whole = h("small", {}, ` of ${formatCount(settings.budget)}${earlier}${pruned}`);
  showFigure("budget", [formatCost(counts.spent), whole]);
  byId("figures").querySelector("progress").value = counts.spent / settings.budget;
  const waiting = `${formatCount(counts[QUEUED])} queued${state === "running" ? ` · ${plural(slots, "slot")}` : ""}`;
  if (store.run.manual) showFigure("running", formatCount(counts[QUEUED]), "waiting for results");
  else showFigure("running", formatCount(counts[RUNNING]), waiting);
  const why = h("a", { href: "#understand" }, "see why");
  showFigure(
    "failed",
    formatCount(counts[FAILED]),
    counts[FAILED]
      ? [`${formatShare(counts[FAILED] / counts.done)} · `, why]
      : counts.earlier > 0 && "of its own solver calls",
  );
  showFigure(
    "generation",
    formatCount(store.generations.last),
    `${settings.algorithm}${settings.seed === null ? "" : ` · seed ${settings.seed}`}`,
  );
}

function showState(store) {
  const { name, state, message, remark, settings } = store.run;
  const head = byId("head");
  const counts = tally(store);
  refill(part(head, "name"), name);
  refill(part(head, "state"), state[0].toUpperCase() + state.slice(1));
  part(head, "state").className = `badge ${state}`;
  refill(part(head, "message"), state === "failed" ? "" : message);
  notify(
    "failed",
    state === "failed" ? `${message}${store.mayEdit && !store.run.manual ? `\n${KEEPS_ITS_FILES}` : ""}` : "",
    "error",
    h("a", { class: "nowrap", href: "#understand" }, "See the log"),
  );
  notify(
    "workers",
    remark,
    "warning",
    store.isMember && h("a", { class: "nowrap", href: store.urls.workers }, "Workers"),
  );
  const offered = {
    pause: state === "running",
    resume:
      state === "paused" ||
      (state !== "running" && counts.spent + counts.promised + 1 <= settings.budget + COST_ROUNDING),
    cancel: state === "running" || state === "paused" || counts[RUNNING] + counts[QUEUED] > 0,
  };
  const hadFocus = document.activeElement.matches('[data-steer="pause"], [data-steer="resume"]');
  for (const button of head.querySelectorAll("button[data-steer]")) button.hidden = !offered[button.dataset.steer];
  if (hadFocus) head.querySelector('[data-steer="pause"]:not([hidden]), [data-steer="resume"]:not([hidden])')?.focus();
}

function followNotices(store) {
  const dismissed = new Set();
  const show = () => {
    const latest = [...store.generations.notices].sort((a, b) => b[1] - a[1]).slice(0, SHOWN_NOTICES);
    const fresh = latest.filter(([text]) => !dismissed.has(text));
    const onclick = () => {
      for (const [text] of fresh) dismissed.add(text);
      show();
    };
    const lines = fresh.map(([text, generation]) => `Generation ${generation}: ${text}`).join("\n");
    notify("algorithm", lines, "", dismissButton(onclick));
  };
  store.on("generations", show);
  show();
}

export function mountStatus(store) {
  const showFigures = () => {
    const counts = tally(store);
    showCounts(store, counts);
    showTime(store, counts);
    showBest(store, counts);
  };
  const ask = paced(byId("figures"), showFigures);
  store.on("run evaluations generations", ask);
  store.on("run", () => showState(store));
  store.on("evaluations", () => store.run.state !== "running" && showState(store));
  setInterval(() => store.run.state === "running" && store.connection === "live" && ask(), 1000);
  showFigures();
  showState(store);
  followNotices(store);
}
