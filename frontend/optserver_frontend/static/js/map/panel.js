/** The map of a run, kept up with its store. */
import { RunSubject } from "./run_subject.js";
import { MapView } from "./view.js";

const RESTYLE_MS = 250; // results may come a hundred a second

/**
 * @param {HTMLElement} element Holds maps/panel.html. @param {import("../run/store.js").Store} store
 * @param {string} [prefix] Of its keys in the address.
 */
export function mountMap(element, store, prefix = "") {
  const view = new MapView(element, new RunSubject(store), prefix);
  let isDue = false;
  const restyleSoon = () => {
    if (isDue) return;
    isDue = true;
    setTimeout(() => {
      isDue = false;
      view.restyle();
    }, RESTYLE_MS);
  };
  store.on("selection filters", () => view.restyle());
  store.on("run generations snapshot", () => view.feed.refresh()); // "run" follows an added or a corrected design
  store.on("evaluations", () => {
    restyleSoon();
    const { distance, whole } = view.feed.query;
    if (whole || !["genotype", "weighted"].includes(distance)) view.feed.refresh();
  });
  const larger = element.querySelector("[data-larger]");
  larger?.addEventListener("click", () => (larger.search = location.search)); // takes the selection and filters along
  return view;
}
