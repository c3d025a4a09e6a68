// Keeps the list of workers current while its page is in view.
import { poll } from "./polling.js";

const REFRESH_MS = 2000;
const roster = document.getElementById("roster");

/** Whether the reader is selecting text in the list or moving through it by keyboard, which a refresh would undo. */
function isInUse() {
  const selection = getSelection();
  return roster.contains(document.activeElement) || (!selection.isCollapsed && roster.contains(selection.anchorNode));
}

/** @param {Document} fresh */
function show(fresh) {
  if (isInUse()) return;
  const scrolled = roster.querySelector(".scroll")?.scrollLeft;
  roster.replaceChildren(...fresh.body.childNodes);
  if (scrolled) roster.querySelector(".scroll")?.scrollTo({ left: scrolled });
}

poll(roster.dataset.source, show, () => REFRESH_MS);
