/**
 * A map with its controls (maps/view.html), of a run or of a dataset.
 *
 * @typedef {import("./feed.js").Frame} Frame
 *
 * @typedef {object} Subject What the members are. See run_subject.js and dataset_page.js.
 * @property {string} noun
 * @property {boolean} hasBudget Which may cut the last generation short.
 * @property {(frame: Frame) => string[]} idsOf By which members are selected; "" cannot be.
 * @property {(frame: Frame) => string[]} namesOf To write beside the points; empty if there are none.
 * @property {(distance: string) => string} empty Why there is no frame.
 * @property {(frames: Frame[]) => Record<string, string>} colourings Labels by key; the first is the default.
 * @property {(key: string, frames: Frame[], shown: Frame) => import("./colouring.js").Colouring} colouring
 *   Scaled to the frames that are in view.
 * @property {(frame: Frame, member: number) => string} shapeOf
 * @property {(frame: Frame, member: number) => string[]} describe
 * @property {(id: string) => boolean} isHidden
 * @property {(id: string) => string} urlOf "" if it has no page.
 * @property {string[]} selection Ids. Setting it calls the view's `restyle`.
 */
import { followAddress, writeAddress } from "../address.js";
import { formatCount } from "../charts/numbers.js";
import { dropRemnant } from "./collapse.js";
import { Fade } from "./fade.js";
import { Feed } from "./feed.js";
import { findControls, offer } from "./menus.js";
import { MapPlot } from "./plot.js";
import { Settling } from "./settling.js";
import { Stack } from "./stack.js";
import { PLAY_MS, Timeline } from "./timeline.js";
import { Trend, describeClusters } from "./trend.js";

const SMALLEST = 0.4; // of the canvas

export class MapView extends EventTarget {
  /** @type {"map" | "stack" | "settle"} */
  mode = "map";
  /** @type {Frame | undefined} */
  frame;

  /** The clicked member, which the selection cannot name if it has no id or shares one. */
  #clicked = null;

  /**
   * Sends "seek" when the user goes to a generation.
   * @param {HTMLElement} element @param {Subject} subject @param {string} [prefix] Of its keys in the address.
   */
  constructor(element, subject, prefix = "") {
    super();
    const root = element.querySelector("[data-map]");
    const part = (name) => root.querySelector(`[data-${name}]`);
    this.root = root;
    this.subject = subject;
    this.part = part;
    this.prefix = prefix;
    this.controls = findControls(root, prefix);
    root.mapView = this;

    this.plot = new MapPlot(part("plot"), {
      label: "Diversity map",
      onPick: (id, event) => this.#pick(this.frame, (id ?? 0) - 1, event),
      onOpen: (id) => this.#open(this.frame, id - 1),
      onBox: (members) => {
        const ids = subject.idsOf(this.frame);
        this.#select(members.map((member) => ids[member]));
      },
    });
    this.stack = new Stack(part("stack"), {
      label: "Generations stacked in three dimensions",
      onPick: (id, event) => {
        if (!id) return;
        this.timeline.seek(id.frame.generation);
        this.#pick(id.frame, id.member, event);
      },
      onOpen: ({ frame, member }) => this.#open(frame, member),
    });
    this.trend = new Trend(part("trend"), {
      label: "Diversity and clusters by generation",
      onPick: (frame) => frame && this.timeline.seek(frame.generation),
    });
    this.trend.save = () => {}; // the panel's button saves the map alone
    this.timeline = new Timeline(part("time"), () => {
      writeAddress("generation", this.timeline.wanted === Infinity ? "" : String(this.timeline.wanted));
      this.update();
      this.dispatchEvent(new Event("seek"));
    });
    this.fade = new Fade(() => this.restyle());
    this.settling = new Settling(part("settling"), this);
    this.#listen();
    this.#openFeed();
    followAddress((query) => {
      const isStacked = query.get(`${prefix}view`) === "stack" && !this.#isTimeless;
      if (isStacked !== (this.mode === "stack")) this.#switchTo(isStacked ? "stack" : "map");
      this.showGeneration(Number(query.get("generation") ?? Infinity));
    });
  }

  /** @param {number} generation Infinity is the newest. */
  showGeneration(generation) {
    this.timeline.pause();
    this.timeline.wanted = Number.isNaN(generation) ? Infinity : generation;
    this.update();
  }

  get #isTimeless() {
    return Boolean(this.controls.whole?.checked) || "timeless" in this.root.dataset;
  }

  /** Shows the frame that the timeline wants. */
  update() {
    const { feed, controls, subject } = this;
    if (this.mode === "settle" || (!feed.loaded && !feed.error)) return;
    const complete = subject.hasBudget ? dropRemnant(feed.frames) : feed.frames;
    const frame = this.timeline.among(feed.frames, complete.length);
    if (controls.distance) offer(controls.distance, feed.choices.distances);
    if (frame) offer(controls.colour, subject.colourings(feed.frames));
    this.trend.show(feed.frames, complete, frame);
    if (frame && frame !== this.frame) this.#glideTo(frame);
    if (frame && !feed.error) this.fade.prepare(feed, frame);
    this.frame = frame;
    const waiting = feed.pending ? "Computing the map…" : subject.empty(controls.distance?.value);
    this.plot.empty = this.stack.empty = feed.error || waiting;
    this.#describe();
    this.restyle();
  }

  /** Colours, fades and marks the members anew. */
  restyle() {
    const { frame, subject, feed, controls } = this;
    const anchor = frame ? this.#anchor() : -1;
    const url = anchor < 0 ? "" : subject.urlOf(frame.ids[anchor]);
    Object.assign(this.part("link"), { hidden: !url, href: url });
    const { length } = subject.selection;
    const hint = length > 1 ? `${formatCount(length)} selected` : "Click a point";
    Object.assign(this.part("hint"), { hidden: anchor >= 0 || !frame, textContent: hint });
    controls.colour.disabled = !frame;
    this.part("alpha").value = controls.alpha.value;
    this.plot.look = this.stack.scene = null;
    if (frame) {
      const colouring = subject.colouring(controls.colour.value, this.mode === "stack" ? feed.frames : [frame], frame);
      const selected = new Set(subject.selection);
      const describe = (of, member) => [...subject.describe(of, member), nameCluster(of.species[member])];
      this.stack.scene = {
        frames: feed.frames,
        shown: frame,
        colouring,
        shapeOf: subject.shapeOf.bind(subject),
        shareOf: (of) => this.trend.share(of),
        describe,
      };
      this.plot.look = {
        colouring,
        colours: frame.ids.map((_, member) => colouring.colourOf(frame, member)),
        shapes: frame.ids.map((_, member) => subject.shapeOf(frame, member)),
        names: subject.namesOf(frame),
        chosen: subject.idsOf(frame).map((id, member) => member === anchor || selected.has(id)),
        hidden: frame.ids.map((id) => subject.isHidden(id)),
        intensities: anchor < 0 ? null : this.fade.from(anchor, controls.alpha.valueAsNumber),
        describe: (member) => describe(frame, member),
      };
    }
    this.plot.redraw();
    this.stack.redraw();
  }

  /** A population that has lost its diversity is drawn smaller, though never too small to read. */
  #glideTo(frame) {
    this.plot.moveTo(frame.points, frame.ids, PLAY_MS, SMALLEST + (1 - SMALLEST) * Math.sqrt(this.trend.share(frame)));
  }

  /** The member from which the others fade, or −1. */
  #anchor() {
    const { selection } = this.subject;
    const { frame, member } = this.#clicked ?? {};
    const ids = this.subject.idsOf(this.frame);
    if (frame === this.frame && ids[member] === selection.join()) return member;
    return selection.length === 1 ? ids.indexOf(selection[0]) : -1;
  }

  #pick(frame, member, event) {
    const id = frame && this.subject.idsOf(frame)[member];
    const others = this.subject.selection.filter((chosen) => chosen !== id);
    const adds = id && (event.shiftKey || event.ctrlKey || event.metaKey);
    if (!adds) this.#select([id], member < 0 ? null : { frame, member });
    else this.#select(others.length < this.subject.selection.length ? others : [...others, id]);
  }

  #select(ids, clicked = null) {
    this.#clicked = clicked;
    this.subject.selection = [...new Set(ids.filter(Boolean))];
    this.plot.draw(); // now, and not after the charts that the selection has also made stale
  }

  #open(frame, member) {
    const url = this.subject.urlOf(frame.ids[member]);
    if (url) location.assign(url);
  }

  #describe() {
    const { frame, feed, trend, part, root } = this;
    const isTimeless = this.#isTimeless;
    const facts = frame && [
      `${formatCount(frame.ids.length)} ${this.subject.noun}${frame.ids.length === 1 ? "" : "s"}`,
      isTimeless && `${describeClusters(frame)} found`, // otherwise the chart says it
      `trustworthiness ${frame.trustworthiness.toFixed(2)}`,
      frame.rank_correlation !== null && `rank correlation ${frame.rank_correlation.toFixed(2)}`,
    ];
    part("facts").textContent = (facts ?? []).filter(Boolean).join(" · ");
    const { collapse } = trend;
    const computing = feed.pending > 1 && `Computing ${feed.pending} more…`;
    const news =
      (frame && feed.error) || computing || (collapse && `Collapsed since generation ${collapse.generation}`);
    Object.assign(part("news"), { hidden: !news, textContent: news || "" });
    root.classList.toggle("is-timeless", isTimeless);
    root.querySelector("[value=stack]").disabled = isTimeless || feed.frames.length < 2;
    root.querySelector("[value=settle]").disabled = !frame || !feed.loaded;
  }

  #openFeed() {
    const { distance, energy, whole } = this.controls;
    const query = { energy: energy.value, ...(distance && { distance: distance.value, whole: whole.checked }) };
    this.feed?.stop();
    this.feed = new Feed(this.root.dataset.map, query, () => this.update());
    Object.assign(this.part("news"), { hidden: !this.frame, textContent: "Computing…" });
    this.root.querySelector("[value=settle]").disabled = true; // until the feed has a frame, and the energy's constants
  }

  #switchTo(mode) {
    const wasSettling = this.mode === "settle";
    this.root.dataset.mode = this.mode = mode;
    writeAddress(`${this.prefix}view`, mode === "stack" ? mode : "");
    for (const button of this.part("modes").children) button.ariaPressed = String(button.value === mode);
    this.timeline.pause();
    this.settling.stop();
    if (mode === "settle") return this.settling.play(true);
    if (!wasSettling) return this.restyle();
    this.#glideTo(this.frame);
    if (this.feed.query.energy === this.controls.energy.value) this.update();
    else this.#openFeed();
  }

  #listen() {
    const { distance, energy, whole, colour, alpha } = this.controls;
    energy.addEventListener("change", () => (this.mode === "settle" ? this.settling.play(false) : this.#openFeed()));
    for (const control of [distance, whole]) {
      control?.addEventListener("change", () => {
        if (this.mode === "settle" || whole.checked) this.#switchTo("map");
        this.#openFeed();
      });
    }
    colour.addEventListener("change", () => this.restyle());
    for (const type of ["input", "change"]) alpha.addEventListener(type, () => this.restyle());
    this.part("modes").addEventListener("click", ({ target }) => target.value && this.#switchTo(target.value));
    addEventListener("themechange", () => this.restyle());
  }
}

function nameCluster(number) {
  return number < 0 ? "In none of the clusters found" : `In found cluster ${number + 1}`;
}
