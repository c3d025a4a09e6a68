/**
 * One frame on a canvas: it glides to new places, zooms, pans, and selects by a box.
 *
 * @typedef {object} Look How the members of a frame are drawn.
 * @property {import("./colouring.js").Colouring} colouring
 * @property {string[]} colours By member, as are the next four.
 * @property {string[]} shapes
 * @property {boolean[]} chosen
 * @property {boolean[]} hidden By a filter: drawn faintly.
 * @property {Float32Array | null} intensities
 * @property {string[]} names Empty if the members have none.
 * @property {(member: number) => string[]} describe
 */
import { marker } from "../charts/marks.js";
import { Surface, colours } from "../charts/surface.js";
import { paintLegend } from "./colouring.js";
import { listenForGestures } from "./gestures.js";
import { paintNames } from "./names.js";

const MARGIN = 16;
const REACH = 12; // pixels from which the pointer finds a member
const FAINTEST = 0.07; // a member that eq. 9 puts out can still be found
const GLIDING = 2500; // members; more jump to their places
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const prefersStillness = matchMedia("(prefers-reduced-motion: reduce)");

/** Draws one member, with the context's alpha. */
export function paintMember(context, shape, colour, x, y, radius) {
  context.fillStyle = context.strokeStyle = colour;
  if (radius < 1.7 && shape === "dot") return context.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  context.beginPath();
  marker(context, shape, x, y, radius * { dot: 1, diamond: 1.5, ring: 0.75, cross: 0.85 }[shape]);
  if (shape === "ring" || shape === "cross") context.stroke();
  else context.fill();
}

export class MapPlot extends Surface {
  /** @type {Look | null} */
  look = null;
  /** Shown while there is no look. */
  empty = "Loading…";
  /** Where members are on their way, in the map's units, and on the canvas: x, y, x, y, … */
  points = new Float32Array(0);
  pixels = new Float32Array(0);

  #ids = [];
  #apart = new Float32Array(0);
  #glide = 0;
  #size = 1;
  #camera = { zoom: 1, x: 0, y: 0 };
  #box = null;

  /**
   * A target's id is its member's index + 1.
   * @param {HTMLElement} element
   * @param {import("../charts/surface.js").SurfaceOptions & {onBox: (members: number[]) => void}} options
   */
  constructor(element, options) {
    super(element, options);
    listenForGestures(this, {
      drag: ({ dx, dy, from, to, shift }) => {
        if (shift) this.#box = [...from, ...to];
        else Object.assign(this.#camera, { x: this.#camera.x + dx, y: this.#camera.y + dy });
        this.redraw();
      },
      drop: () => {
        const box = this.#box;
        this.#box = null;
        if (box) options.onBox(this.#inside(box));
      },
      zoom: (factor, x, y) => this.#zoom(factor, x - this.width / 2, y - this.height / 2),
    });
  }

  /**
   * Moves to new places within some milliseconds. A member comes from its old place, or else from the nearest.
   * `size` is the share of the canvas that they then fill.
   */
  moveTo(points, ids, duration, size = 1) {
    const still = !this.inView || !this.points.length || ids.length > GLIDING || prefersStillness.matches;
    const from = still ? points : ids === this.#ids ? this.points : origins(points, ids, this.points, this.#ids);
    [this.#ids, this.#apart, this.points] = [ids, twinOffsets(points), Float32Array.from(from)];
    this.point(null);
    cancelAnimationFrame(this.#glide);
    const [started, oldSize] = [performance.now(), this.#size];
    if (still) this.#size = size;
    if (still) return this.redraw();
    const step = () => {
      const share = Math.min((performance.now() - started) / duration, 1);
      const between = (start, end) => start + (end - start) * share * (2 - share);
      this.points = Float32Array.from(points, (end, k) => between(from[k], end));
      this.#size = between(oldSize, size);
      this.draw();
      if (share < 1) this.#glide = requestAnimationFrame(step);
    };
    this.#glide = requestAnimationFrame(step);
  }

  paint(context, width, height) {
    const { look } = this;
    if (!look) return this.empty;
    const top = paintLegend(context, look.colouring, width);
    const count = this.points.length / 2;
    const room = Math.sqrt((Math.min(width, height - top) ** 2 * this.#camera.zoom * this.#size) / count);
    const radius = Math.max(1.1, Math.min(room / 7.5, 4.6));
    const pixels = (this.pixels = this.#placed(width, top, height, radius));
    context.beginPath();
    context.rect(0, top, width, height - top);
    context.clip();
    context.lineWidth = Math.max(radius / 2.8, 1);
    for (const layer of ["ring", "dot", "cross", "diamond"]) {
      for (let i = 0; i < count; i++) {
        if (look.shapes[i] !== layer) continue;
        const intensity = look.hidden[i] ? 0.05 : (look.intensities?.[i] ?? 0.9);
        context.globalAlpha = FAINTEST + (1 - FAINTEST) * intensity;
        paintMember(context, layer, look.colours[i], pixels[2 * i], pixels[2 * i + 1], radius);
      }
    }
    const [lineWidth, gap] = look.chosen.filter(Boolean).length > 5 ? [1, 0.8] : [1.5, 3.5];
    Object.assign(context, { globalAlpha: 1, strokeStyle: colours().text, lineWidth });
    context.beginPath();
    for (let i = 0; i < count; i++) {
      if (look.chosen[i]) marker(context, "ring", pixels[2 * i], pixels[2 * i + 1], radius + gap);
    }
    context.stroke();
    paintNames(context, look, pixels, { width, height, radius });
    const box = this.#box;
    context.setLineDash([4, 3]);
    if (box) context.strokeRect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
  }

  targetAt(x, y) {
    const member = this.look ? nearest(this.pixels, x, y, REACH) : -1;
    return member < 0 || member >= this.look.shapes.length ? null : this.#target(member);
  }

  /** From left to right. */
  targets() {
    const order = [...(this.look?.shapes.keys() ?? [])].sort((a, b) => this.pixels[2 * a] - this.pixels[2 * b]);
    return { length: order.length, at: (index) => this.#target(order[index]) };
  }

  #target(member) {
    return {
      x: this.pixels[2 * member],
      y: this.pixels[2 * member + 1],
      id: member + 1,
      lines: this.look.describe(member),
    };
  }

  #placed(width, top, height, radius) {
    const [low, high] = [
      [Infinity, Infinity],
      [-Infinity, -Infinity],
    ];
    this.points.forEach((value, k) => {
      low[k % 2] = Math.min(low[k % 2], value);
      high[k % 2] = Math.max(high[k % 2], value);
    });
    const margin = MARGIN + Math.min(radius * this.#apart.reduce((a, b) => Math.max(a, b), 0), height / 5);
    const fits = [width, height - top].map((side, axis) => (side - 2 * margin) / Math.max(high[axis] - low[axis], 2));
    const { zoom, x, y } = this.#camera;
    const [scale, centre] = [Math.min(...fits) * zoom * this.#size, [width / 2 + x, (height + top * zoom) / 2 + y]];
    const middle = (axis) => (low[axis] + high[axis]) / 2;
    return this.points.map((value, k) => centre[k % 2] + (value - middle(k % 2)) * scale + this.#apart[k] * radius);
  }

  #zoom(factor, x, y) {
    const old = this.#camera;
    const zoom = Math.max(1, Math.min(old.zoom * factor, 200));
    const about = (pan, at) => (zoom > 1 ? at + ((pan - at) * zoom) / old.zoom : 0);
    this.#camera = { zoom, x: about(old.x, x), y: about(old.y, y) };
    this.point(null);
    this.redraw();
  }

  #inside([x0, y0, x1, y1]) {
    const between = (value, a, b) => (value - a) * (value - b) <= 0;
    const { pixels } = this;
    return [...this.#ids.keys()].filter((i) => between(pixels[2 * i], x0, x1) && between(pixels[2 * i + 1], y0, y1));
  }
}

/** The index of the nearest of x, y, x, y, … within reach, or −1. */
export function nearest(places, x, y, reach = Infinity) {
  let [found, least] = [-1, reach ** 2];
  for (let i = 0; 2 * i < places.length; i++) {
    const squared = (places[2 * i] - x) ** 2 + (places[2 * i + 1] - y) ** 2;
    if (squared < least) [found, least] = [i, squared];
  }
  return found;
}

function origins(points, ids, oldPoints, oldIds) {
  const rows = new Map(oldIds.map((id, row) => [id, row]));
  return ids.flatMap((id, i) => {
    const row = (id ? rows.get(id) : undefined) ?? nearest(oldPoints, points[2 * i], points[2 * i + 1]);
    return [oldPoints[2 * row], oldPoints[2 * row + 1]];
  });
}

/** Members on one spot are spread like a sunflower's seeds, so that each can be seen and clicked. In radii. */
function twinOffsets(points) {
  const seen = new Map();
  const offsets = new Float32Array(points.length);
  for (let k = 0; k < points.length; k += 2) {
    const spot = `${points[k] + 0} ${points[k + 1] + 0}`;
    const earlier = seen.get(spot) ?? 0;
    seen.set(spot, earlier + 1);
    const away = earlier && 1.4 * Math.sqrt(earlier + 1.5);
    offsets.set([away * Math.cos(earlier * GOLDEN_ANGLE), away * Math.sin(earlier * GOLDEN_ANGLE)], k);
  }
  return offsets;
}
