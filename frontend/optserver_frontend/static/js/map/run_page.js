/** A run's map on a page of its own, or two runs' maps side by side, which move through their generations together. */
import { byId } from "../dom.js";
import { keepChoicesInAddress } from "../run/address.js";
import { connect } from "../run/connection.js";
import { mountNotes } from "../run/notes.js";
import { Store } from "../run/store.js";
import { mountMap } from "./panel.js";

const cards = document.querySelectorAll(".map-page > [data-panel]");
const views = JSON.parse(byId("pages").textContent).map((page, k) => {
  const store = new Store(page);
  connect(store).then(() => {
    if (k > 0) return; // the first run's selection and filters mean nothing in the second
    keepChoicesInAddress(store); // only now are all the columns known that a filter may name
    mountNotes(null, store); // for the shortlist, which a filter may ask for
  });
  return mountMap(cards[k], store, k === 0 ? "" : "beside-");
});

for (const view of views) {
  view.addEventListener("seek", () => {
    for (const other of views.filter((one) => one !== view)) other.showGeneration(view.timeline.wanted);
  });
}
