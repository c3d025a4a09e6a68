/** The pictures that the solver drew of some evaluations. Those of one name stand beside each other. */
import { h, refill } from "../dom.js";
import { getJson } from "../requests.js";
import { FAILED, OK } from "./store.js";

const KEPT_LISTS = 64;
const lists = new Map();

function listPictures(store, number) {
  const key = store.version(number);
  if (!lists.has(key)) {
    lists.set(key, getJson(store.evaluationUrl(number, "pictures")));
    lists.get(key).catch(() => lists.delete(key));
    if (lists.size > KEPT_LISTS) lists.delete(lists.keys().next().value);
  }
  return lists.get(key);
}

function figure({ name, url }, caption) {
  const image = h("img", { src: url, alt: name, loading: "lazy" });
  return h("figure", {}, h("a", { href: url, title: "Open at full size" }, image), h("figcaption", {}, caption));
}

/** A row for each name, with a place in it for each design. */
function compare(store, numbers, found) {
  const names = new Set(found.flatMap(({ pictures }) => pictures.map(({ name }) => name)));
  return [...names].map((name) => {
    const cells = numbers.map((number, k) => {
      const picture = found[k].pictures.find((each) => each.name === name);
      const label = number === store.baseline ? "Baseline" : `Evaluation ${number}`;
      return picture && figure(picture, `${label} · ${name}`);
    });
    return h("div", { class: "picture-row" }, cells);
  });
}

/** @returns {(numbers: number[]) => void} Shows those of these evaluations. Only the team sees a solver's files. */
export function designPictures(element, store) {
  let [wanted, shown, isBusy] = [[], "", false];

  // One round of requests at a time: a run that improves faster than its pictures load skips to the latest.
  async function catchUp() {
    const [numbers, key] = [wanted, wanted.map((number) => store.version(number)).join()];
    if (isBusy || key === shown) return;
    isBusy = true;
    const found = await Promise.all(numbers.map((number) => listPictures(store, number))).catch(() => null);
    if (found?.length === 1)
      refill(
        element,
        found[0].pictures.map((picture) => figure(picture, picture.name)),
      );
    else refill(element, found && compare(store, numbers, found));
    [isBusy, shown] = [false, found ? key : ""];
    if (found) catchUp();
  }

  store.on("connection", catchUp);
  return (numbers) => {
    const hasEnded = (number) => [OK, FAILED].includes(store.rows.status[number - 1]);
    wanted = store.isMember && store.runsCode ? numbers.filter(hasEnded) : [];
    catchUp();
  };
}
