/** The predicted values of an output over a design's parts, with its limits. */
import { Scale, extent } from "../charts/scales.js";
import { Surface, colours } from "../charts/surface.js";

export class Histogram extends Surface {
  /** @param {{name: string, edges: number[], counts: number[], limits: (number | null)[]}} spread */
  constructor(element, spread) {
    super(element, { label: `Predicted spread of ${spread.name}` });
    this.spread = spread;
    this.redraw();
  }

  paint(context, width, height) {
    const { edges, counts, limits } = this.spread;
    const [low, high] = [edges[0], edges.at(-1)];
    const near = limits.filter((limit) => limit !== null && limit > 2 * low - high && limit < 2 * high - low);
    const x = new Scale({}, extent([edges, near])).between(0, width);
    const most = Math.max(...counts);
    context.globalAlpha = 0.6;
    for (const [k, count] of counts.entries()) {
      const middle = (edges[k] + edges[k + 1]) / 2;
      const isOutside = middle < (limits[0] ?? -Infinity) || middle > (limits[1] ?? Infinity);
      const left = x.pixel(edges[k]);
      context.fillStyle = isOutside ? colours().red : colours().purple;
      context.fillRect(left, height, Math.max(x.pixel(edges[k + 1]) - left - 1, 1), (-height * count) / most);
    }
    Object.assign(context, { globalAlpha: 1, fillStyle: colours().red });
    for (const limit of near) context.fillRect(x.pixel(limit) - 0.75, 0, 1.5, height);
  }
}
