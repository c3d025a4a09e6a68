/** Diversity and the number of species over the generations, and whether the population has collapsed. */
import { paintSeries } from "../charts/marks.js";
import { formatNumber } from "../charts/numbers.js";
import { Surface, colours } from "../charts/surface.js";

const COLLAPSED = 0.1; // of the greatest diversity: about what mutation alone keeps up
const [TOP, SIDE] = [20, 4];

export function countSpecies(frame) {
  return (frame.speciesCount ??= new Set(frame.species.filter((number) => number >= 0)).size);
}

export class Trend extends Surface {
  /** @type {import("./feed.js").Frame[]} */
  frames = [];
  /** @type {import("./feed.js").Frame | null} */
  shown = null;

  #targets = [];
  #greatest = 0;

  /** The index from which diversity has stayed low, or −1. A last generation of one member says nothing. */
  get collapse() {
    const telling = this.frames.findLastIndex((frame) => frame.ids.length > 1);
    const alive = this.frames.findLastIndex((frame) => this.share(frame) > COLLAPSED);
    return alive < telling ? alive + 1 : -1;
  }

  /** A frame's diversity as a share of the greatest. */
  share({ diversity }) {
    return this.#greatest ? diversity / this.#greatest : 0;
  }

  /** A target's id is its frame. */
  show(frames, shown) {
    Object.assign(this, { frames, shown });
    this.#greatest = Math.max(...frames.map((frame) => frame.diversity));
    this.redraw();
  }

  paint(context, width, height) {
    const { frames, shown } = this;
    this.#targets = [];
    if (!shown) return;
    const [first, last] = [frames[0].generation, frames.at(-1).generation];
    const across = (frame) => SIDE + ((frame.generation - first) / (last - first || 1)) * (width - 2 * SIDE);
    const up = (share) => height - 2 - share * (height - TOP - 4);
    const mostSpecies = Math.max(3, ...frames.map(countSpecies));
    const xs = frames.map(across);
    const ys = frames.map((frame) => up(this.share(frame)));

    context.fillStyle = colours().grid;
    context.fillRect(SIDE, up(0), width - 2 * SIDE, 1);
    this.#paintCollapse(context, xs, width, height);
    paintSeries(context, { type: "band" }, { xs, ys, lows: xs.map(() => up(0)) }, colours().blue);
    const steps = frames.map((frame) => up(countSpecies(frame) / mostSpecies));
    paintSeries(context, { type: "steps", size: 1.2 }, { xs, ys: steps }, colours().orange);
    paintSeries(context, { type: "line" }, { xs, ys }, colours().blue);
    context.fillStyle = colours().text;
    context.fillRect(across(shown) - 0.5, TOP - 2, 1, height - TOP);

    let x = SIDE;
    for (const [colour, label] of [
      ["blue", this.#diversityOf(shown)],
      ["orange", `${countSpecies(shown)} species`],
    ]) {
      context.fillStyle = colours()[colour];
      context.fillRect(x, 7, 10, 2);
      Object.assign(context, { fillStyle: colours().muted, textAlign: "left" });
      context.fillText(label, x + 14, 12);
      x += context.measureText(label).width + 26;
    }
    this.#targets = frames.map((frame, k) => {
      const lines = [`Generation ${frame.generation}`, this.#diversityOf(frame), `${countSpecies(frame)} species`];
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
    return `Diversity ${formatNumber(frame.diversity, 3)} (${Math.round(100 * this.share(frame))}% of its peak)`;
  }

  #paintCollapse(context, xs, width, height) {
    const from = this.collapse;
    if (from < 0) return;
    Object.assign(context, { fillStyle: colours().red, globalAlpha: 0.08 });
    context.fillRect(xs[from], TOP, width - SIDE - xs[from], height - TOP - 2);
    context.globalAlpha = 1;
  }
}
