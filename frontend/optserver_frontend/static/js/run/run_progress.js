/** The chart of progress on a run's page, where it follows the selection. */
import { followProgress } from "./progress.js";
import { RUNNING } from "./store.js";

const MOST_CHOSEN = 8;

/** @param {HTMLElement} card @param {import("./store.js").Store} store */
export function mountProgress(card, store) {
  const update = followProgress(card, {
    url: store.urls.run,
    marked: () => ({
      best: store.objectives.length === 1 ? ([...store.front][0] ?? 0) : 0,
      chosen: store.selected.slice(0, MOST_CHOSEN),
    }),
    isLive: () => store.rows.status.includes(RUNNING),
    onPick: (number, event) => store.pick(number, event),
  });
  store.on("evaluations selection", update);
}
