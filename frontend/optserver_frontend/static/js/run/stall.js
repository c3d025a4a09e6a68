/** Says that the run is no longer improving, and offers to stop it. */
import { byId, h, part, refill } from "../dom.js";
import { followFinding } from "./findings.js";
import { notify } from "./notices.js";

/** @param {import("./store.js").Store} store */
export function mountStall(store) {
  let sentence = "";
  const show = () => {
    const goesOn = ["running", "paused"].includes(store.run.state);
    const stop = h("button", { class: "button small", type: "button", "data-steer": "stop" }, "Stop the run");
    notify("stall", goesOn ? sentence : "", "", store.mayEdit && stop);
    refill(part(byId("head"), "stall"), goesOn ? "" : sentence);
  };
  store.on("run", show);
  followFinding(byId("figures"), store, "stall", (answer) => {
    sentence = answer ?? "";
    show();
  });
}
