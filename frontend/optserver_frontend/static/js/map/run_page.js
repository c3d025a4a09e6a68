/** A run's map on a page of its own, or two runs' maps side by side, which move through their generations together. */
import { byId } from "../dom.js";
import { keepChoicesInAddress } from "../run/address.js";
import { connect } from "../run/connection.js";
import { Store } from "../run/store.js";
import { mountMap } from "./panel.js";

const cards = document.querySelectorAll(".map-page > [data-panel]");
const views = JSON.parse(byId("pages").textContent).map((page, k) => {
  const store = new Store(page);
  if (k === 0) keepChoicesInAddress(store); // the first run's selection and filters mean nothing in the second
  connect(store);
  return mountMap(cards[k], store, k === 0 ? "" : "beside-");
});

for (const view of views) {
  view.addEventListener("seek", () => {
    for (const other of views.filter((one) => one !== view)) other.showGeneration(view.timeline.wanted);
  });
}
