/** An evaluation's page: its curves, its notes, and the log of its solver while that runs. */
import { byId, pageData } from "../dom.js";
import { Refused, getJson } from "../requests.js";
import { Curves } from "./curves.js";
import { showNotes } from "./notes.js";
import { notify } from "./notices.js";
import { followProgress } from "./progress.js";
import { enableSteering } from "./steering.js";

const LOG_PERIOD_MS = 1000;
const page = pageData();

async function loadNotes() {
  const { notes } = await getJson(`${page.urls.run}notes?evaluation=${page.number}`);
  showNotes(byId("note-list"), notes);
}

function showLog(lease, text) {
  const log = byId(`log-${lease}`);
  if (!log || log.textContent === text) return;
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 20;
  log.textContent = text;
  if (atEnd) log.scrollTop = log.scrollHeight;
}

async function followLog() {
  try {
    const { status, attempts, logs } = await getJson("log");
    const writing = document.querySelector("textarea")?.value;
    if ((status !== page.status || attempts !== page.attempts) && !writing) return location.reload();
    for (const [lease, text] of Object.entries(logs)) showLog(lease, text);
    notify("connection", "");
  } catch (error) {
    notify("connection", error.message, "warning");
    if (error instanceof Refused) return;
  }
  setTimeout(followLog, LOG_PERIOD_MS);
}

if (page.curves.length) {
  const names = page.curves.map((curve) => curve.name);
  new Curves(byId("curves"), page).show([
    { label: "Baseline", colour: "faint", curves: page.baselineCurves.filter((curve) => names.includes(curve.name)) },
    { label: `Evaluation ${page.number}`, colour: "blue", curves: page.curves },
  ]);
}
if (page.runsCode) {
  followProgress(byId("progress"), {
    url: page.urls.run,
    marked: () => ({ best: page.best, chosen: [page.number] }),
    isLive: () => page.status === "running",
    onPick: (number) => number && number !== page.number && location.assign(`../${number}/`),
  });
}
for (const log of document.querySelectorAll("#attempts pre")) log.scrollTop = log.scrollHeight;
if (["queued", "running"].includes(page.status)) followLog();
if (page.isMember) loadNotes();
if (page.mayEdit) enableSteering(page);
document.addEventListener("steered", ({ detail }) => {
  if (detail.action.endsWith("note")) loadNotes();
  else if (detail.action === "try-again") location.assign(detail.result);
  else location.reload();
});
