/** Each variable's learned share of an objective's variation, beside the share that its class declares. */
import { paintLegend } from "../charts/chart.js";
import { paintSeries } from "../charts/marks.js";
import { formatNumber, formatShare } from "../charts/numbers.js";
import { Surface, colours, fitted } from "../charts/surface.js";
import { fill, part } from "../dom.js";
import { followByObjective } from "./findings.js";

const MOST_BARS = 20;
const ROW = 18;
/** @type {Partial<import("../charts/marks.js").Series>} */
const LEARNED = { type: "bars", label: "Learned", colour: "blue" };
/** @type {Partial<import("../charts/marks.js").Series>} */
const DECLARED = { type: "points", label: "Declared by its class", colour: "orange", shape: "diamond", size: 5 };

class Bars extends Surface {
  /** @type {{name: string, share: number, declared: number | null}[]} */
  bars = [];
  doubt = "Loading…";
  #targets = [];

  paint(context, width, height) {
    this.#targets = [];
    if (!this.bars.length) return this.doubt;
    const { text, muted, blue, grid, orange } = colours();
    const top = paintLegend(context, this.bars[0].declared === null ? [LEARNED] : [LEARNED, DECLARED], width) + 4;
    const left = Math.min(Math.max(...this.bars.map(({ name }) => context.measureText(name).width)), width / 3) + 12;
    const row = Math.min((height - top) / this.bars.length, 34);
    const length = (width - left - 54) / Math.max(...this.bars.flatMap(({ share, declared }) => [share, declared]));
    context.textAlign = "right";
    this.bars.forEach(({ name, share, declared }, k) => {
      const y = top + (k + 0.5) * row;
      const bar = (colour, size) => {
        context.fillStyle = colour;
        context.fillRect(left, y - row * 0.3, size, row * 0.6);
      };
      bar(grid, width - left - 48);
      bar(blue, share * length);
      context.fillStyle = text;
      context.fillText(fitted(context, name, left - 10), left - 8, y);
      context.fillStyle = muted;
      context.fillText(share < 0.0005 ? "0%" : `${(100 * share).toFixed(1)}%`, width - 4, y);
      if (declared !== null)
        paintSeries(context, DECLARED, { xs: [left + declared * length], ys: [y], width, height }, orange);
      const lines = [
        name,
        `Learned: ${formatShare(share)}`,
        ...(declared === null ? [] : [`Declared: ${formatShare(declared)}`]),
      ];
      this.#targets.push({ x: left + share * length, y, lines, reach: row / 2 });
    });
  }

  targets() {
    return this.#targets;
  }

  targetAt(_x, y) {
    return this.#targets.find((target) => Math.abs(target.y - y) <= target.reach) ?? null;
  }
}

export function mountImportance(card, store) {
  const surface = new Bars(card.querySelector(".chart"), { label: "Importance" });

  function show(answer, chosen, trouble) {
    const learned = answer?.learned[chosen];
    const hasClasses = answer?.classes.some(Boolean);
    const bars = (learned?.shares ?? []).map((share, k) => ({
      name: answer.classes[k] ? `${answer.variables[k]} (${answer.classes[k]})` : answer.variables[k],
      share,
      declared: hasClasses ? answer.declared[k] : null,
    }));
    surface.bars = bars.sort((a, b) => b.share - a.share).slice(0, MOST_BARS);
    surface.doubt = trouble ?? learned.doubt;
    surface.element.parentElement.style.minHeight = `${ROW * surface.bars.length + 36}px`;
    surface.canvas.ariaLabel = [
      "Importance",
      ...surface.bars.map(({ name, share }) => `${name} ${formatShare(share)}`),
    ].join(", ");
    surface.redraw();
    fill(
      part(card, "caption"),
      bars.length > MOST_BARS && `The top ${MOST_BARS} of ${bars.length}. `,
      bars.length > 0 &&
        `Shares of the variation of ${learned.curve ? `the curve ${learned.curve}` : learned.objective} among the designs tried, by a model that explains ${formatNumber(Math.floor(100 * learned.fit))}% of it in results that it was not shown.`,
      bars.length > 0 &&
        !learned.curve &&
        " It is measured on the scale that fits best, such as a log scale. Explore measures it in the objective's unit.",
    );
  }

  followByObjective(card, store, "importance", show);
}
