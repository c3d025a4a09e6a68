// What the project pages share: forms that keep what was typed, figures that follow running runs, choosing runs.
import { poll } from "../polling.js";
import { send } from "./submit.js";

const REFRESH_MS = 2000;
const IDLE_REFRESH_MS = 5000; // for a list in which nothing runs

/** @param {HTMLFormElement} form */
function sendInPlace(form) {
  let unsaved = false;
  form.addEventListener("input", () => (unsaved = "guard" in form.dataset));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const answer = await send(form);
    if (!answer) return;
    unsaved = false;
    location.assign(answer.go_to);
  });
}

/**
 * Copies the changing cells from a fresh copy of the page, which leaves focus and ticks where they are.
 * The page reloads when a team or a project that it lists is gone, or is no longer the visitor's to see.
 */
function followChanges() {
  const listed = [...document.querySelectorAll("[data-listed]")];
  const idlePause = listed.length ? IDLE_REFRESH_MS : 0;
  let isLive = document.querySelector("[data-live]") !== null;
  const show = (fresh) => {
    if (listed.some(({ id }) => !fresh.getElementById(id))) location.reload();
    for (const cell of fresh.querySelectorAll("[data-refreshed]")) document.getElementById(cell.id)?.replaceWith(cell);
    isLive = fresh.querySelector("[data-live]") !== null;
  };
  poll(location.href, show, () => (isLive ? REFRESH_MS : idlePause));
}

/** @param {HTMLFormElement} form */
function chooseRunsToCompare(form) {
  const update = () => {
    const ticked = [...document.querySelectorAll("[data-compare]:checked")];
    const whyNot = ({ goals }) => {
      if (!goals) return "It has no objective to compare by";
      if (ticked.some((box) => box.dataset.goals !== goals)) return "Its objectives are not those of the ticked runs";
      return ticked.length >= Number(form.dataset.most) ? `At most ${form.dataset.most} runs can be compared` : "";
    };
    for (const box of document.querySelectorAll("[data-compare]")) {
      box.title = box.checked ? "" : whyNot(box.dataset);
      box.disabled = Boolean(box.title);
    }
    const ids = ticked.map((box) => box.dataset.compare);
    form.elements.runs.value = ids.join(",");
    form.querySelector("button").disabled = ids.length < 2;
  };
  addEventListener("change", update);
  addEventListener("pageshow", update);
}

document.querySelectorAll("form[data-submit]").forEach(sendInPlace);
document.querySelectorAll("form#compare").forEach(chooseRunsToCompare);
followChanges();
