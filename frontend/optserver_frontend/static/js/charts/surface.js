/**
 * A canvas that keeps itself drawn: sharp at any zoom, in the page's theme, and only while it is in view.
 * It adds a tooltip, the keyboard, a message for when it is empty, and saving as an image. Needs css/charts.css.
 *
 * A subclass writes `paint`, and for hovering and picking `targetAt` and `targets`. It calls `redraw` when its data change.
 *
 * @typedef {object} Target Something that can be pointed at.
 * @property {number} x In CSS pixels.
 * @property {number} y
 * @property {string[]} lines Its tooltip.
 * @property {*} [id] Handed to `onPick`.
 *
 * @typedef {object} SurfaceOptions
 * @property {string} [label] For screen readers, and the name of a saved image.
 * @property {(id: *, event: MouseEvent | KeyboardEvent) => void} [onPick] On a click, with no id if it hit nothing.
 * @property {(id: *) => void} [onOpen] On a double click.
 */

import { h } from "../dom.js";
import { paced } from "./pacing.js";

const COLOURS = "text muted grid paper faint blue orange green red purple sky yellow".split(" ");
/** For series with no meaning of their own. Okabe and Ito's colours, which the colour-blind can tell apart. */
export const SERIES_COLOURS = ["blue", "orange", "green", "purple", "sky", "red", "yellow", "muted"];

const surfaces = new Set();
let palette = null;

function themeChanged() {
  palette = null;
  for (const surface of surfaces) surface.redraw();
}
addEventListener("themechange", themeChanged);

/** @returns {Record<string, string>} The theme's colours by name, and `font`, its font family. */
export function colours() {
  if (palette) return palette;
  const probes = COLOURS.map((name) => {
    const probe = document.body.appendChild(h("i", { hidden: true }));
    probe.style.color = `var(--chart-${name})`;
    return probe;
  });
  palette = Object.fromEntries(COLOURS.map((name, k) => [name, getComputedStyle(probes[k]).color]));
  palette.font = getComputedStyle(document.body).fontFamily;
  for (const probe of probes) probe.remove();
  return palette;
}

/** Text cut to fit a width, in the context's font. Its end stays, since names often differ only there. */
export function fitted(context, text, width) {
  const letters = [...text];
  let cut = text;
  for (let kept = Math.min(letters.length - 1, 80); kept > 1 && context.measureText(cut).width > width; kept--) {
    const tail = Math.ceil(kept / 3);
    cut = `${letters.slice(0, kept - tail).join("")}…${letters.slice(-tail).join("")}`;
  }
  return cut;
}

export class Surface {
  /** In CSS pixels, as last drawn. */
  width = 0;
  height = 0;

  #askForDraw;
  #pointed = null;
  #place = -1;

  /**
   * @param {HTMLElement} element Sized by CSS. A `[data-save]` button in its `[data-panel]` saves the image.
   * @param {SurfaceOptions} [options]
   */
  constructor(element, { label = "Chart", onPick, onOpen } = {}) {
    this.element = element;
    this.label = label;
    this.onPick = onPick;
    this.onOpen = onOpen;
    this.#askForDraw = paced(element, () => this.draw());
    element.classList.add("chart");
    const part = (tag, className) => element.appendChild(h(tag, { class: className }));
    this.canvas = part("canvas", "chart-canvas");
    this.ring = part("div", "chart-ring");
    this.tip = part("div", "chart-tip");
    this.message = part("p", "chart-message");
    this.tip.setAttribute("role", "status");
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", label);
    this.canvas.setAttribute("aria-description", "The arrow keys step through its values.");
    this.point(null);
    this.#listen();
    surfaces.add(this);
  }

  /** Draws in CSS pixels. @returns {string | void} A message, if there is nothing to draw. */
  paint(_context, _width, _height) {}

  /** @returns {Target | null} */
  targetAt(_x, _y) {
    return null;
  }

  /** @returns {{length: number, at: (index: number) => Target}} What the arrow keys step through; an array will do. */
  targets() {
    return [];
  }

  get inView() {
    return this.#askForDraw.inView;
  }

  redraw() {
    this.#askForDraw();
  }

  /** Draws at once, in view or not. */
  draw(ratio = devicePixelRatio) {
    const { canvas, element } = this;
    this.#askForDraw.wanted = false;
    [this.width, this.height] = [element.clientWidth, element.clientHeight];
    if (!this.width || !this.height) return;
    const size = [Math.round(this.width * ratio), Math.round(this.height * ratio)];
    const context = canvas.getContext("2d");
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    else context.reset();
    context.scale(ratio, ratio);
    context.font = `11px ${colours().font}`;
    const message = this.paint(context, this.width, this.height) || "";
    this.canvas.tabIndex = message ? -1 : 0;
    if (this.message.textContent !== message) this.message.textContent = message;
    element.dispatchEvent(new CustomEvent("drawn", { bubbles: true, detail: this }));
  }

  /** Shows a target's tooltip, or hides it. @param {Target | null} target */
  point(target) {
    this.#pointed = target;
    this.tip.hidden = this.ring.hidden = !target;
    this.canvas.classList.toggle("is-pointing", Boolean(target?.id && this.onPick));
    if (!target) return;
    this.tip.replaceChildren(...target.lines.map((line) => h("div", {}, line)));
    const { offsetWidth: width, offsetHeight: height } = this.tip;
    const left = target.x + width + 14 < this.width ? target.x + 12 : Math.max(target.x - width - 12, 0);
    const top = target.y - height - 8 > 0 ? target.y - height - 8 : target.y + 12;
    this.tip.style.translate = `${left}px ${top}px`;
    this.ring.style.translate = `${target.x}px ${target.y}px`;
  }

  /** Downloads a PNG, at twice the size and on the theme's background. */
  save() {
    this.draw(2);
    const context = this.canvas.getContext("2d");
    context.globalCompositeOperation = "destination-over";
    context.fillStyle = colours().paper;
    context.fillRect(0, 0, this.width, this.height);
    const href = this.canvas.toDataURL();
    h("a", { href, download: `${this.label}.png` }).click();
    this.draw();
  }

  /** Call it when the element leaves the page for good. */
  remove() {
    surfaces.delete(this);
  }

  #listen() {
    const { canvas, element } = this;
    const under = (event) => this.targetAt(event.offsetX, event.offsetY);
    canvas.addEventListener("pointermove", (event) => this.point(event.buttons ? null : under(event)));
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && this.point(null));
    canvas.addEventListener("blur", () => this.point(null));
    canvas.addEventListener("click", (event) => {
      this.point(under(event));
      this.onPick?.(this.#pointed?.id, event);
    });
    canvas.addEventListener("dblclick", (event) => under(event)?.id && this.onOpen?.(under(event).id));
    canvas.addEventListener("keydown", (event) => this.#press(event));
    element.closest("[data-panel]")?.addEventListener("click", (event) => {
      if (/** @type {Element} */ (event.target).closest("[data-save]") && element.clientWidth) this.save();
    });
    new ResizeObserver(() => {
      if (element.clientWidth !== this.width || element.clientHeight !== this.height) this.redraw();
    }).observe(element);
  }

  #press(event) {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, PageDown: 25, PageUp: -25 }[event.key];
    const jump = { Home: -Infinity, End: Infinity }[event.key];
    if (step || jump) {
      const targets = this.targets();
      this.#place = Math.max(Math.min(this.#place + (step ?? jump), targets.length - 1), 0);
      this.point(targets.length ? targets.at(this.#place) : null);
    } else if (event.key === " " && this.#pointed) this.onPick?.(this.#pointed.id, event);
    else if (event.key === "Enter" && this.#pointed?.id) (this.onOpen ?? this.onPick)?.(this.#pointed.id, event);
    else if (event.key === "Escape") {
      this.point(null);
      this.onPick?.(undefined, event);
    } else return;
    event.preventDefault();
  }
}
