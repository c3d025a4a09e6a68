/** Names the results that lie far from all that the others suggest. */
import { dismissButton, notify } from "./notices.js";

const MOST_NAMED = 8;

/** @param {import("./store.js").Store} store */
export function mountOutliers(store) {
  let dismissed = "";
  const show = () => {
    const numbers = [...store.noise.outliers];
    const more = numbers.length > MOST_NAMED ? ` and ${numbers.length - MOST_NAMED} more` : "";
    const named = numbers.slice(0, MOST_NAMED).join(", ") + more;
    const subject = numbers.length > 1 ? `Evaluations ${named} are outliers` : `Evaluation ${named} is an outlier`;
    const leader = numbers.find((number) => store.front.has(number));
    const standing = leader
      ? `Evaluation ${leader} leads all the same, since the solver has given no other result for its design.`
      : "";
    const text = `${subject}, far from all that the other results suggest. ${standing}`.trim();
    const onclick = () => {
      dismissed = text;
      show();
    };
    const isShown = numbers.length > 0 && text !== dismissed;
    notify("outliers", isShown ? text : "", leader ? "warning" : "", dismissButton(onclick));
  };
  store.on("evaluations", show);
  show();
}
