/** Failures by cause, each with the ranges behind it and the end of a log. */
import { formatCount } from "../charts/numbers.js";
import { fill, h, part } from "../dom.js";
import { followFinding } from "./findings.js";

function regionLine(store, { text, successes, conditions, alternatives }, succeeded) {
  const ranges = new Map(
    conditions.map(({ variable, above, below }) => [variable, [above ?? -Infinity, below ?? Infinity]]),
  );
  const onclick = () => store.filter({ only: "", ranges });
  const others = `${successes ? formatCount(successes) : "none"} of the ${formatCount(succeeded)} that succeeded did. `;
  const canShow = conditions.every(({ variable }) => store.column(variable));
  return h(
    "p",
    {},
    h("strong", {}, text),
    `; ${others}`,
    alternatives.length > 0 && `The results fit ${alternatives.join(", or ")} just as well. `,
    canShow && h("a", { href: "#designs", onclick }, "Show this range"),
  );
}

function entry(store, { cause, count, regions, sample, reason, log, is_earlier }, succeeded, open) {
  const whyNoLog = is_earlier ? "This is an earlier result, so its log is not here." : "The solver printed nothing.";
  return h(
    "div",
    { class: "entry" },
    h("h3", { class: "lines" }, h("span", { class: "badge failed" }, formatCount(count)), ` ${cause}`),
    regions.map((region) => regionLine(store, region, succeeded)),
    !regions.length &&
      succeeded > 0 &&
      h("p", { class: "muted small" }, "No range of a variable explains it beyond chance."),
    h(
      "details",
      { class: "small", open, "data-cause": cause },
      h("summary", { class: "muted" }, "A sample"),
      h("p", { class: "lines" }, h("a", { href: store.evaluationUrl(sample) }, `Evaluation ${sample}`), `: ${reason}`),
      store.isMember && h("pre", { class: "log", tabindex: 0, "data-empty": whyNoLog }, log),
    ),
  );
}

export function mountFailures(card, store) {
  const list = part(card, "causes");
  const opened = new Map();
  let shown = "";
  list.addEventListener("toggle", ({ target }) => opened.set(target.dataset.cause, target.open), { capture: true });
  followFinding(card, store, "failures", (failures, trouble) => {
    if (shown === JSON.stringify(failures)) return;
    shown = JSON.stringify(failures);
    const causes = failures?.causes ?? [];
    const isOpen = ({ cause, log }, k) => opened.get(cause) ?? (k === 0 && Boolean(log));
    const excluded = failures?.excluded > 0 && `Excluded failures are not listed: ${formatCount(failures.excluded)}.`;
    fill(
      list,
      causes.map((cause, k) => entry(store, cause, failures.succeeded, isOpen(cause, k))),
      causes.length
        ? excluded && h("p", { class: "entry muted small" }, excluded)
        : h("p", { class: "empty" }, trouble ?? (excluded || "No evaluation has failed.")),
    );
    card.querySelector("[data-steer]")?.toggleAttribute("hidden", !causes.length);
  });
}
