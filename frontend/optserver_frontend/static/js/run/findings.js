/** Analyses that the server makes, asked for again as the run goes on, while their panel is in view. */
import { paced } from "../charts/pacing.js";
import { addChooser } from "../charts/tools.js";
import { Refused, Unreachable, getJson, waitForServer } from "../requests.js";

const LEAST_WAIT_S = 1.5;
const SPREAD_MS = 1000;
const WAIT_AFTER_ERROR_S = 10;

/** @param {(answer: *, trouble?: string) => void} show Gets null and a message if there has never been an answer. */
export function followFinding(element, store, name, show) {
  let [busy, cursor, needed] = [false, -1, store.cursor];

  const ask = paced(element, async () => {
    if (busy || cursor >= needed) return;
    busy = true;
    let wait = LEAST_WAIT_S;
    try {
      const found = await getJson(`${store.urls.run}findings/${name}`);
      if (found.cursor !== cursor) show(found.answer);
      cursor = found.cursor;
      if (store.run.state === "running") wait = Math.max(found.wait, wait);
    } catch (error) {
      if (cursor < 0) show(null, error.message);
      if (error instanceof Refused) return;
      if (error instanceof Unreachable) await waitForServer();
      wait = error instanceof Unreachable ? 0 : WAIT_AFTER_ERROR_S;
    }
    await new Promise((rested) => setTimeout(rested, 1000 * wait));
    busy = false;
    ask();
  });

  store.on("evaluations run", () => {
    // All viewers hear of a result at once. They draw it first, and ask about it one after another.
    if (cursor >= needed) setTimeout(ask, SPREAD_MS * (0.2 + Math.random()));
    needed = store.cursor;
  });
  ask();
}

/**
 * A finding with a part for each objective, in a card that gets a chooser among them.
 * @param {(answer: *, objective: number, trouble?: string) => void} show
 */
export function followByObjective(card, store, name, show) {
  let [answer, trouble] = [null, "Loading…"];
  const names = store.objectives.map((objective) => objective.name);
  const redraw = () => show(answer, chosen(), trouble);
  const chosen = addChooser(card, "Objective", names, redraw);
  redraw();
  followFinding(card, store, name, (...found) => {
    [answer, trouble] = found;
    redraw();
  });
}
