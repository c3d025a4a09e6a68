/** Diversity and the number of clusters over the generations, with the stretch in which the population has collapsed. */
import { paintSeries } from "../charts/marks.js";
import { formatNumber } from "../charts/numbers.js";
import { Surface, colours } from "../charts/surface.js";
import { findCollapse } from "./collapse.js";

const [TOP, SIDE] = [20, 4];

export function describeClusters(frame) {
  return `${countClusters(frame)} cluster${countClusters(frame) === 1 ? "" : "s"}`;
}

function countClusters(frame) {
  return (frame.clusterCount ??= new Set(frame.species.filter((number) => number >= 0)).size);
}

export class Trend extends Surface {
  /** @type {import("./feed.js").Frame[]} */
  frames = [];
  /** @type {import("./feed.js").Frame | null} */
  shown = null;
  /** @type {import("./feed.js").Frame | undefined} Since which the population has collapsed. */
  collapse;

  #targets = [];
  #greatest = 0;

  /** A frame's diversity as a share of the greatest. */
  share({ diversity }) {
    return this.#greatest ? Math.min(diversity / this.#greatest, 1) : 0;
  }

  /** A target's id is its frame. Only the `complete` frames set the peak and the collapse. */
  show(frames, complete, shown) {
    Object.assign(this, { frames, shown });
    this.#greatest = Math.max(...complete.map((frame) => frame.diversity));
    this.collapse = findCollapse(complete, this.#greatest);
    this.redraw();
  }

  paint(context, width, height) {
    const { frames, shown } = this;
    this.#targets = [];
    if (!shown) return;
    const [first, last] = [frames[0].generation, frames.at(-1).generation];
    const across = (frame) => SIDE + ((frame.generation - first) / (last - first || 1)) * (width - 2 * SIDE);
    const up = (share) => height - 2 - share * (height - TOP - 4);
    const mostClusters = Math.max(3, ...frames.map(countClusters));
    const xs = frames.map(across);
    const ys = frames.map((frame) => up(this.share(frame)));

    context.fillStyle = colours().grid;
    context.fillRect(SIDE, up(0), width - 2 * SIDE, 1);
    this.#paintCollapse(context, xs, width, height);
    paintSeries(context, { type: "band" }, { xs, ys, lows: xs.map(() => up(0)) }, colours().blue);
    const steps = frames.map((frame) => up(countClusters(frame) / mostClusters));
    paintSeries(context, { type: "steps", size: 1.2 }, { xs, ys: steps }, colours().orange);
    paintSeries(context, { type: "line" }, { xs, ys }, colours().blue);
    context.fillStyle = colours().text;
    context.fillRect(across(shown) - 0.5, TOP - 2, 1, height - TOP);

    let x = SIDE;
    for (const [colour, label] of [
      ["blue", this.#diversityOf(shown)],
      ["orange", describeClusters(shown)],
    ]) {
      context.fillStyle = colours()[colour];
      context.fillRect(x, 7, 10, 2);
      Object.assign(context, { fillStyle: colours().muted, textAlign: "left" });
      context.fillText(label, x + 14, 12);
      x += context.measureText(label).width + 26;
    }
    this.#targets = frames.map((frame, k) => {
      const lines = [`Generation ${frame.generation}`, this.#diversityOf(frame), describeClusters(frame)];
      return { x: xs[k], y: ys[k], id: frame, lines };
    });
  }

  targets() {
    return this.#targets;
  }

  targetAt(x) {
    return this.#targets.reduce(
      (best, target) => (best && Math.abs(best.x - x) < Math.abs(target.x - x) ? best : target),
      null,
    );
  }

  #diversityOf(frame) {
    return `Diversity ${formatNumber(frame.diversity, 3)} (${Math.round(100 * this.share(frame))}% of peak)`;
  }

  #paintCollapse(context, xs, width, height) {
    const from = this.frames.indexOf(this.collapse);
    if (from < 0) return;
    Object.assign(context, { fillStyle: colours().red, globalAlpha: 0.08 });
    context.fillRect(xs[from], TOP, width - SIDE - xs[from], height - TOP - 2);
    context.globalAlpha = 1;
  }
}
