// Adds newly suggested designs to the page, and leaves alone whatever is being typed.
import { byId } from "../dom.js";
import { poll } from "../polling.js";

const SOON_MS = 1000; // the next designs come a moment after results are saved
const LATER_MS = 10_000;
const SOON_LOOKS = 10;
let looks = 0;

/** @param {Document} fresh */
function addSuggestions(fresh) {
  looks++;
  for (const experiment of fresh.querySelectorAll(".experiment")) {
    if (!byId(experiment.id)) byId("experiments").append(experiment);
  }
  byId("none-waiting").textContent = fresh.getElementById("none-waiting").textContent;
}

poll(location.href, addSuggestions, () => (looks < SOON_LOOKS ? SOON_MS : LATER_MS));
