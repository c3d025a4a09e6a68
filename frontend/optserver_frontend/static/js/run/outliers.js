/** Names the outliers that seem to beat the best. The charts and the table mark the others too. */
import { dismissButton, notify } from "./notices.js";

const MOST_NAMED = 8;

function seemsToLead(store, number) {
  const isAsGood = (leader) =>
    store.objectives.every((objective) => {
      const lead = objective.values[number - 1] - store.rankValue(objective, leader);
      return objective.goal === "maximize" ? lead <= 0 : lead >= 0;
    });
  return store.rows.feasible[number - 1] && ![...store.front].some(isAsGood);
}

/** @param {import("./store.js").Store} store */
export function mountOutliers(store) {
  let dismissed = "";
  const show = () => {
    const numbers = [...store.noise.outliers].filter((number) => seemsToLead(store, number));
    const more = numbers.length > MOST_NAMED ? ` and ${numbers.length - MOST_NAMED} more` : "";
    const named = numbers.slice(0, MOST_NAMED).join(", ") + more;
    const subject = numbers.length > 1 ? `Evaluations ${named} are outliers` : `Evaluation ${named} is an outlier`;
    const standing = "Such a result leads only if its design is solved again and gives it again.";
    const text = `${subject}, far from all that the other results suggest. ${standing}`;
    const onclick = () => {
      dismissed = text;
      show();
    };
    const isShown = numbers.length > 0 && text !== dismissed;
    notify("outliers", isShown ? text : "", "", dismissButton(onclick));
  };
  store.on("evaluations", show);
  show();
}
