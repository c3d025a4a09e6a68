/** The card of tolerances: the scatter, what it does by the models, and what solved parts have shown. */
import { writeAddress } from "../address.js";
import { formatNumber, formatShare, withUnit } from "../charts/numbers.js";
import { fill, h, part, refill } from "../dom.js";
import { Histogram } from "./histogram.js";
import { dimmedUntilAnswered, whenSettled } from "./settling.js";
import { oneAtATime } from "./state.js";

const NAMED_CAUSES = 3;
const NOTABLE_CAUSE = 0.05;
const HINT = "Give the scatter of the parts as made: a standard deviation, in the variable's unit or as a percentage.";

/** A few thousand parts cannot tell more. */
const shareText = (share) => (share > 0.999 ? "over 99.9%" : formatShare(Math.round(1000 * share) / 1000));

function shareLine({ share_feasible, least_share, most_share, share_failing }, hasConstraints) {
  const doubt = `If the models err, ${shareText(least_share)} to ${shareText(most_share)}.`;
  return h(
    "p",
    { class: "share predicted" },
    hasConstraints && [h("strong", {}, `≈ ${shareText(share_feasible)}`), " of the parts would be feasible. "],
    hasConstraints && most_share - least_share > 0.001 && doubt,
    share_failing > 0 && ` The solver would fail on about ${shareText(share_failing)}.`,
  );
}

function spreadRow(state, spread, histograms) {
  const output = state.describe(spread.name);
  const limits = (output.limits ?? []).map((limit, k) =>
    limit === null ? null : limit + (2 * k - 1) * (output.margin ?? 0),
  );
  const causes = Object.entries(spread.causes).filter(([, share]) => share >= NOTABLE_CAUSE);
  const digits = Math.min(Math.max(Math.ceil(Math.log10(Math.abs(spread.mean) / spread.std)) + 2, 3), 7) || 3;
  const cell = (text) => h("td", { class: "num predicted" }, text);
  histograms.push(new Histogram(h("div"), { ...spread, limits }));
  return h(
    "tr",
    {},
    h("th", { scope: "row", class: "name" }, withUnit(output)),
    h("td", {}, histograms.at(-1).element),
    cell(formatNumber(spread.mean, digits)),
    cell(formatNumber(spread.std, 2)),
    cell(`${formatNumber(spread.low, digits)} to ${formatNumber(spread.high, digits)}`),
    cell(spread.share_within_limits === null ? "" : shareText(spread.share_within_limits)),
    h(
      "td",
      { class: "name" },
      causes
        .toSorted((a, b) => b[1] - a[1])
        .slice(0, NAMED_CAUSES)
        .map(([name, share]) => `${name} ${Math.round(100 * share)}%`)
        .join(", "),
    ),
  );
}

function spreadTable(state, spreads, histograms) {
  const numbers = ["Mean", "Std", "95% of parts", "Within limits"].map((text) => h("th", { class: "num" }, text));
  const head = h("tr", {}, h("th", {}, "Output"), h("th", {}, "Parts"), numbers, h("th", {}, "Caused by"));
  return h(
    "table",
    {},
    h("thead", {}, head),
    h(
      "tbody",
      {},
      spreads.map((one) => spreadRow(state, one, histograms)),
    ),
  );
}

function solvedLine(parts) {
  const { finished, count, feasible, failed, share_feasible, least_share, most_share } = parts;
  const [share, least, most] = [share_feasible, least_share, most_share].map(formatShare);
  const spreads = Object.entries(parts.outputs)
    .slice(0, 6)
    .map(([name, { std }]) => `${name} ${formatNumber(std, 2)}`);
  const scatters = [...new Set(Object.values(parts.scatter))];
  return h(
    "p",
    { class: "solved-parts" },
    h("a", { href: parts.url }, parts.name),
    scatters.length === 1 ? `, at a scatter of ${scatters[0]}: ` : ": ",
    finished < count && `${finished} of ${count} are solved. `,
    finished > 0 && h("strong", { class: "solved" }, `● ${feasible} of ${finished} feasible`),
    finished > 0 && `, so ${share} of all parts (${least} to ${most}).`,
    failed > 0 && ` ${failed} failed.`,
    spreads.length > 0 && h("span", { class: "muted" }, ` Std: ${spreads.join(", ")}.`),
  );
}

/** @param {import("./state.js").ExploreState} state */
export function mountTolerances(card, state) {
  const [form, actions] = [card.querySelector("#scatter"), part(card, "actions")];
  const kept = new URLSearchParams(location.search).get("scatter")?.split(";");
  const scattered = state.free.filter((variable) => variable.type === "real");
  const fields = scattered.map(({ name, scatter }, k) =>
    h("input", { name: `scatter.${name}`, value: kept?.[k] ?? scatter }),
  );
  card.hidden = !fields.length;
  form.append(
    ...fields.map((field, k) =>
      h("label", { class: "field" }, h("span", { title: withUnit(scattered[k]) }, withUnit(scattered[k])), field),
    ),
  );
  const readDesign = () => ({
    at: state.point,
    ...Object.fromEntries(fields.map((field) => [field.name, field.value])),
  });
  /** @type {Histogram[]} */
  const histograms = [];

  function show(summary, predicted = null) {
    for (const histogram of histograms.splice(0)) histogram.remove();
    fill(part(card, "share"), summary);
    fill(part(card, "spreads"), predicted && spreadTable(state, Object.values(predicted.outputs), histograms));
    if (actions) actions.hidden = !predicted;
  }

  const predict = oneAtATime(
    dimmedUntilAnswered(state, card, async () => {
      if (!fields.some((field) => field.value.trim())) return show(h("p", { class: "share muted" }, HINT));
      const predicted = await state.ask("tolerances", { ...readDesign(), output: state.outputs });
      show(shareLine(predicted, state.page.hasConstraints), predicted);
    }),
    (error) => show(h("p", { class: "share bad lines" }, error.message)),
  );
  state.on("sliced", whenSettled(card, predict));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    if (target === part(form, "all")) for (const field of fields) field.value = target.value;
    writeAddress("scatter", fields.map((field) => field.value).join(";"));
    predict();
  });
  state.on("news", ({ parts }) => refill(part(card, "solved"), parts.map(solvedLine)));

  actions?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [{ action }, alert] = [event.target.dataset, actions.querySelector("[role=alert]")];
    event.submitter.disabled = alert.hidden = true;
    try {
      const address = await state.steer(action, { ...readDesign(), ...Object.fromEntries(new FormData(event.target)) });
      if (action === "keep-share") location.assign(address);
      else state.emit("started");
    } catch (error) {
      Object.assign(alert, { textContent: error.message, hidden: false });
    }
    event.submitter.disabled = false;
  });
}
