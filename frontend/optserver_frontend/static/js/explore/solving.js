/** Checking a prediction by a solve, and noticing new results. */
import { formatNumber } from "../charts/numbers.js";
import { byId, fill, h } from "../dom.js";
import { complain, oneAtATime } from "./state.js";
import { isChoice, predictionTexts } from "./values.js";

const BUSY_MS = 1500;
const IDLE_MS = 15_000;

/** @param {import("./state.js").ExploreState} state */
export function mountSolving(state) {
  const [button, line] = [byId("solve"), byId("check")];
  /** @type {{number: number, predicted: Record<string, any>} | null} The solve that is waited for. */
  let check = null;
  let timer;

  function tell(number, ...words) {
    const link = h("a", { href: `${state.page.urls.run}evaluations/${number}/` }, `Evaluation ${number}`);
    fill(line, link, ...words).hidden = false;
  }

  function compare(name, value, [[mean], [std]]) {
    const isSurprise = std > 0 && Math.abs(value - mean) > 2 * std;
    return h(
      "span",
      {},
      `${name} `,
      h("span", { class: "solved" }, `● ${formatNumber(value, 5)}`),
      h("span", { class: "predicted" }, ` (≈ ${predictionTexts(mean, std).join(" ")}) `),
      isSurprise && h("span", { class: "badge warning" }, "outside the range"),
    );
  }

  async function finishCheck({ status, reason, values }) {
    const { number, predicted } = check;
    if (status === "queued" || status === "running") return tell(number, `is ${status}.`);
    check = null;
    const names = Object.keys(predicted).filter((name) => values[name] != null);
    if (status === "ok")
      tell(
        number,
        names.map((name) => compare(name, values[name], predicted[name])),
      );
    else tell(number, h("span", { class: "bad" }, `${status}. ${reason}`));
    await state.load();
  }

  const listen = oneAtATime(async () => {
    clearTimeout(timer);
    timer = setTimeout(listen, IDLE_MS);
    if (document.hidden && !check) return;
    const [asked, started] = [check, performance.now()];
    const news = await state.ask("news", { evaluation: check?.number ?? "" });
    const rest = Math.max(BUSY_MS, 10 * (performance.now() - started));
    state.emit("news", news);
    if (asked && asked === check && news.evaluation) await finishCheck(news.evaluation);
    byId("update").hidden = news.version === state.overview.version;
    if (check || news.parts.some((parts) => parts.is_busy)) timer = setTimeout(listen, rest);
  });

  const offer = () => {
    const { point, solved, mistakes } = state.sliced;
    button.disabled = `${point}` !== `${state.point}` || Boolean(solved) || mistakes.length > 0;
  };
  if (button) state.on("sliced point", () => state.sliced && offer());
  button?.addEventListener("click", async () => {
    const { point, outputs } = state.sliced;
    const field = (one) => [
      `design.${one.name}`,
      isChoice(one) ? JSON.stringify(one.choices[point[one.column]]) : point[one.column],
    ];
    button.disabled = true;
    try {
      check = { number: await state.steer("add-design", state.variables.map(field)), predicted: outputs };
      listen();
    } catch (error) {
      complain(error.message);
      offer();
    }
  });
  state.on("started", listen);
  listen();
}
