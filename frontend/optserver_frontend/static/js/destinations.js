/** Follows a team's destinations while a message waits for one. */
import { poll } from "./polling.js";

const PERIOD_MS = 2000;

poll(
  location.pathname,
  (fresh) => {
    for (const cell of fresh.querySelectorAll("[data-refreshed]")) document.getElementById(cell.id)?.replaceWith(cell);
  },
  () => (document.querySelector("[data-sending]") ? PERIOD_MS : 0),
);
