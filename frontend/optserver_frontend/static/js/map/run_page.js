/** A run's map on a page of its own, or two runs' maps side by side, which move through their generations together. */
import { connect } from "../run/connection.js";
import { Store } from "../run/store.js";
import { mountMap } from "./panel.js";

/** The address holds the first run's selection and filters, which mean nothing in the second. */
class SecondStore extends Store {
  selection = [];
  /** @type {import("../run/store.js").Filters} */
  filters = { only: "", ranges: new Map() };

  select(numbers) {
    this.selection = numbers;
    this.emit("selection");
  }
}

const cards = document.querySelectorAll(".map-page > [data-panel]");
const views = JSON.parse(document.getElementById("pages").textContent).map((page, k) => {
  const store = new (k ? SecondStore : Store)(page);
  connect(store);
  return mountMap(cards[k], store);
});

for (const view of views) {
  view.addEventListener("seek", ({ detail: generation }) => {
    for (const other of views.filter((one) => one !== view)) {
      other.timeline.pause();
      other.timeline.wanted = generation;
      other.update();
    }
  });
}
