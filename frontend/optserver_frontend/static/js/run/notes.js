/** The team's notes, and the shortlist. */
import { withUnit } from "../charts/numbers.js";
import { paced } from "../charts/pacing.js";
import { byId, h, part, refill } from "../dom.js";
import { getJson } from "../requests.js";
import { localTime } from "../times.js";
import { changeElement, shortlistButton, standingBadge } from "./designs.js";
import { estimateText } from "./noise.js";
import { valueText } from "./points.js";

/** @param {(number: number) => string} [urlOf] Links a note to its evaluation. */
export function showNotes(card, notes, urlOf) {
  const entry = ({ id, author, at, evaluation, text, mayRemove }) => {
    const remove = {
      class: "button quiet small push",
      type: "button",
      "data-steer": "remove-note",
      "data-note": id,
      "data-question": "Delete this note?",
    };
    const about = urlOf && evaluation && h("a", { href: urlOf(evaluation) }, `Evaluation ${evaluation}`);
    const head = h(
      "div",
      { class: "row small" },
      h("strong", {}, author),
      h("span", { class: "muted" }, localTime(at)),
      about,
      mayRemove && h("button", remove, "Delete"),
    );
    return h("div", { class: "entry" }, head, h("p", { class: "lines" }, text));
  };
  refill(part(card, "list"), notes.length ? notes.map(entry) : h("p", { class: "empty" }, "No notes yet."));
}

/** Keeps the store's shortlist current too. `card` is null for a visitor with a share link. */
export function mountNotes(card, store) {
  let latest = 0;
  async function load() {
    const turn = ++latest;
    const found = await getJson(`${store.urls.run}notes`).catch(() => null);
    if (!found || turn !== latest) return;
    store.setShortlist(found.shortlist);
    if (card) showNotes(card, found.notes, (number) => store.evaluationUrl(number));
  }
  store.on("notes snapshot", load);
  load();

  const about = card?.querySelector("input[type=checkbox]");
  const offerSelected = () => {
    const number = store.selected.at(-1);
    about.parentElement.hidden = about.disabled = !number;
    about.value = number;
    about.nextElementSibling.textContent = `About evaluation ${number}`;
  };
  if (!about) return;
  store.on("selection", offerSelected);
  offerSelected();
}

export function mountShortlist(card, store) {
  const listed = () => [...store.shortlist].filter((number) => number <= store.count);
  const compare = card.querySelector("header button");
  const rankText = (objective, number) => {
    const estimate = store.estimate(objective, number);
    return estimate ? estimateText(estimate) : valueText(objective, objective.values[number - 1]);
  };
  const row = (number) =>
    h(
      "tr",
      {},
      h(
        "th",
        { scope: "row", class: "nowrap" },
        h("a", { href: store.evaluationUrl(number) }, `Evaluation ${number}`),
        " ",
        standingBadge(store, number),
      ),
      store.objectives.map((o) => h("td", { class: "num" }, rankText(o, number), changeElement(store, o, number))),
      h("td", { class: "shrink" }, shortlistButton(store, number)),
    );
  const head = () =>
    h(
      "tr",
      {},
      h("th", {}, "Design"),
      store.objectives.map((o) => h("th", { class: "num" }, withUnit(o))),
      h("th"),
    );
  const none = store.mayEdit
    ? "Select a design and press its star to keep it here for the team."
    : "No design is on the shortlist.";
  const ask = paced(card, () => {
    compare.hidden = listed().length < 2;
    const table = listed().length > 0 && h("table", {}, h("thead", {}, head()), h("tbody", {}, listed().map(row)));
    refill(part(card, "list"), table || h("p", { class: "empty" }, none));
  });
  compare.addEventListener("click", () => {
    store.select(listed());
    byId("side-by-side").scrollIntoView();
  });
  store.on("shortlist evaluations", ask);
  ask();
}
