/** The generations stacked in three dimensions, time running upwards. A layer is as wide as its population is diverse. */
import { Surface, colours } from "../charts/surface.js";
import { paintLegend } from "./colouring.js";
import { listenForGestures } from "./gestures.js";
import { nearest, paintMember } from "./plot.js";

const MOST_LAYERS = 48;
const MOST_POINTS = 12_000;
const HEIGHT = 4.6; // in radii of the widest layer
const RIM = 1.9; // likewise: few members lie further out
const TURN = 0.009; // radians for a pixel dragged

export class Stack extends Surface {
  /**
   * @type {null | {frames: import("./feed.js").Frame[], shown: import("./feed.js").Frame,
   *   colouring: import("./colouring.js").Colouring, shapeOf: Function, describe: Function,
   *   shareOf: (frame: import("./feed.js").Frame) => number}}
   */
  scene = null;
  empty = "";
  camera = { yaw: 0.6, pitch: 0.32, zoom: 1 };

  #members = [];
  #pixels = [];

  /** A target's id is `{frame, member}`. */
  constructor(element, options) {
    super(element, options);
    const { camera } = this;
    listenForGestures(this, {
      drag: ({ dx, dy }) => {
        camera.yaw += dx * TURN;
        camera.pitch = Math.max(0, Math.min(camera.pitch + dy * TURN, Math.PI / 2));
        this.redraw();
      },
      zoom: (factor) => {
        camera.zoom = Math.max(1, Math.min(camera.zoom * factor, 8));
        this.redraw();
      },
    });
  }

  paint(context, width, height) {
    [this.#members, this.#pixels] = [[], []];
    if (!this.scene) return this.empty;
    const { frames, shown, colouring, shareOf } = this.scene;
    const top = paintLegend(context, colouring, width);
    context.beginPath();
    context.rect(0, top, width, height - top);
    context.clip();

    const { pitch, zoom } = this.camera;
    const tall = HEIGHT * Math.cos(pitch) + 2 * RIM * Math.sin(pitch);
    const scale = zoom * Math.min((width - 100) / (2 * RIM), (height - top - 12) / tall);
    const [first, last] = [frames[0].generation, frames.at(-1).generation];
    const layers = thinned(frames, shown).map((frame) => ({
      frame,
      x: width / 2,
      y:
        (height + top) / 2 -
        ((frame.generation - first) / (last - first || 1) - 0.5) * HEIGHT * Math.cos(pitch) * scale,
      scale: scale * Math.max(Math.sqrt(shareOf(frame)), 0.04),
    }));
    this.#paintAxis(context, layers, width / 2 - Math.min(RIM * scale + 8, width / 2 - 44));
    for (const layer of layers)
      this.#paintLayer(
        context,
        layer,
        Math.max(1.3, Math.min(scale / 24, 3, (8 * scale) / Math.sqrt(6 * layers.length * shown.ids.length))),
      );
  }

  targetAt(x, y) {
    const index = nearest(this.#pixels, x, y, 8);
    if (index < 0) return null;
    const id = this.#members[index];
    const lines = [...this.scene.describe(id.frame, id.member), `In generation ${id.frame.generation}`];
    return { x: this.#pixels[2 * index], y: this.#pixels[2 * index + 1], id, lines };
  }

  #paintLayer(context, { frame, x, y, scale }, radius) {
    const { shown, colouring, shapeOf } = this.scene;
    const { yaw, pitch } = this.camera;
    if (frame === shown) {
      Object.assign(context, {
        globalAlpha: 0.8,
        strokeStyle: colours().muted,
        fillStyle: colours().muted,
        lineWidth: 1,
      });
      context.beginPath();
      context.ellipse(x, y, RIM * scale, RIM * scale * Math.sin(pitch), 0, 0, 2 * Math.PI);
      context.stroke();
      context.globalAlpha = 0.1;
      context.fill();
    }
    for (let member = 0; member < frame.ids.length; member++) {
      const [u, v] = [frame.points[2 * member], frame.points[2 * member + 1]];
      const [across, depth] = [u * Math.cos(yaw) + v * Math.sin(yaw), v * Math.cos(yaw) - u * Math.sin(yaw)];
      const at = [x + across * scale, y + depth * Math.sin(pitch) * scale];
      context.globalAlpha = frame === shown ? 1 : Math.max(0.25, Math.min(0.6 + 0.22 * depth, 0.9));
      paintMember(context, shapeOf(frame, member), colouring.colourOf(frame, member), ...at, radius);
      this.#members.push({ frame, member });
      this.#pixels.push(...at);
    }
  }

  #paintAxis(context, layers, x) {
    Object.assign(context, { fillStyle: colours().faint, textAlign: "right" });
    context.fillRect(x, layers.at(-1).y, 1, layers[0].y - layers.at(-1).y);
    let below = Infinity;
    for (const { frame, y } of layers) {
      if (frame !== layers.at(-1).frame && (below - y < 44 || y - layers.at(-1).y < 16)) continue;
      context.fillStyle = colours().muted;
      context.fillRect(x - 3, y, 4, 1);
      context.fillText(frame.generation, x - 6, (below = y));
    }
    context.save();
    context.translate(x - 34, (layers[0].y + layers.at(-1).y) / 2);
    context.rotate(-Math.PI / 2);
    context.textAlign = "center";
    context.fillText("Generation", 0, 0);
    context.restore();
  }
}

function thinned(frames, shown) {
  const layers = Math.max(2, Math.min(MOST_LAYERS, MOST_POINTS / shown.ids.length));
  const stride = Math.ceil(frames.length / layers);
  return frames.filter((frame, k) => k % stride === 0 || k === frames.length - 1 || frame === shown);
}
