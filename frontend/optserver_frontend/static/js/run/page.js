/** A run's page. The main chart comes first; all other panels load once it is on screen. */
import { painted } from "../charts/pacing.js";
import { byId, pageData } from "../dom.js";
import { keepChoicesInAddress } from "./address.js";
import { connect } from "./connection.js";
import { mountConvergence } from "./convergence.js";
import { mountFront } from "./front.js";
import { notify } from "./notices.js";
import { Store } from "./store.js";

const TROUBLE = {
  lost: ["The connection to the server is lost. This page tries again by itself, and will catch up.", "warning"],
  refused: ["You no longer have access to this run, or your login has ended. What is shown is not current.", "error"],
};

const store = new Store(pageData());

async function start() {
  keepChoicesInAddress(store); // only now are all the columns known that a filter may name
  const chart =
    store.objectives.length === 1 ? mountConvergence(byId("convergence"), store) : mountFront(byId("front"), store);
  chart.draw();
  await painted();
  (await import("./panels.js")).mountPanels(store);
}

store.on("connection", () => {
  document.body.dataset.connection = store.connection;
  notify("connection", ...(TROUBLE[store.connection] ?? [""]));
});
connect(store).then(start);
