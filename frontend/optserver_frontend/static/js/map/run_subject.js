/** A run's designs as the members of a map: how they stand comes from the run's store. An id is an evaluation's number. */
import { formatNumber } from "../charts/numbers.js";
import { colours } from "../charts/surface.js";
import { byNumber, byCluster } from "./colouring.js";

const UNDER_WAY = { label: "no result yet", shape: "ring", colour: "green" };
const SET_ASIDE = { label: "set aside", shape: "cross", colour: "faint" };
/** For each way in which a member can stand. Shapes tell them apart under any colouring. */
const MARKS = {
  best: { label: "best", shape: "diamond", colour: "orange" },
  front: { label: "front", shape: "diamond", colour: "orange" },
  ok: { label: "ok", shape: "dot", colour: "blue" },
  cheap: { label: "cheaper level", shape: "dot", colour: "green" },
  infeasible: { label: "infeasible", shape: "dot", colour: "purple" },
  "not allowed": { label: "not allowed", shape: "dot", colour: "purple" },
  failed: { label: "failed", shape: "cross", colour: "red" },
  running: UNDER_WAY,
  queued: UNDER_WAY,
  screened: { label: "screened out", shape: "ring", colour: "muted" },
  pruned: { label: "pruned", shape: "cross", colour: "purple" },
  outlier: { label: "outlier", shape: "ring", colour: "red" },
  cancelled: SET_ASIDE,
  excluded: SET_ASIDE,
};

/** @import { Subject } from "./view.js" */

/** @implements {Subject} */
export class RunSubject {
  noun = "design";
  hasBudget = true;
  idsOf = (frame) => frame.ids;
  namesOf = () => [];

  /** @param {import("../run/store.js").Store} store */
  constructor(store) {
    this.store = store;
  }

  get selection() {
    return this.store.selection.map(String);
  }

  set selection(ids) {
    this.store.select(ids.map(Number));
  }

  empty(distance) {
    const needsResults = distance !== "genotype" && distance !== "weighted";
    const earlier =
      this.store.count && !this.store.generations.last ? " Tick All designs for the earlier results." : "";
    return `The map appears with the first ${needsResults ? "successful evaluation" : "generation"}.${earlier}`;
  }

  colourings() {
    const objectives = this.store.objectives.map(({ name }) => [`objective ${name}`, name]);
    const others = this.store.columns.filter(({ kind }) => kind === "constraint" || kind === "output");
    const outputs = Object.fromEntries(others.map(({ name }) => [`output ${name}`, name]));
    return {
      ...(objectives.length ? { ...Object.fromEntries(objectives), front: "Front" } : outputs),
      status: "Status",
      generation: "Generation",
      clusters: "Clusters found",
      ...outputs,
    };
  }

  /** Only a member with a result takes the colour chosen; but any is in a cluster. */
  colouring(key, frames, shown) {
    const own = this.#ownColouring(key, frames, shown);
    const takesOwn = ({ shape }) => own && (key === "clusters" || shape === "dot" || shape === "diamond");
    const colourOf = (frame, member) => {
      const mark = MARKS[this.#standing(frame.ids[member])];
      return takesOwn(mark) ? own.colourOf(frame, member) : colours()[mark.colour];
    };
    const present = new Set(shown.ids.map((id) => MARKS[this.#standing(id)]));
    const keys = [...new Set(Object.values(MARKS))]
      .filter((mark) => present.has(mark) && !(own && mark.shape === "dot"))
      .map((mark) => ({ ...mark, colour: colours()[takesOwn(mark) && key !== "front" ? "muted" : mark.colour] }));
    return { colourOf, ramp: own?.ramp, keys: [...(own?.keys ?? []), ...keys] };
  }

  shapeOf(frame, member) {
    return MARKS[this.#standing(frame.ids[member])].shape;
  }

  describe(frame, member) {
    const id = frame.ids[member];
    if (id) return id <= this.store.count ? this.store.describe(Number(id)) : [`Evaluation ${id}`];
    const predictions = frame.columns.map(([name, values]) => `Predicted ${name}: ${formatNumber(values[member])}`);
    return ["Screened out, not evaluated", ...predictions];
  }

  isHidden(id) {
    return this.store.isFiltered && !this.store.passing[id - 1];
  }

  urlOf(id) {
    return id && this.store.evaluationUrl(id);
  }

  /** A frame may name an evaluation a moment before the store hears of it. */
  #standing(id) {
    return !id ? "screened" : id <= this.store.count ? this.store.standing(Number(id)) : "queued";
  }

  /** The colours of successful designs; none if they too go by their standing. */
  #ownColouring(key, frames, shown) {
    const { store } = this;
    const byRow = (label, values) => {
      const all = frames.flatMap((frame) => frame.ids.map((id) => values[id - 1]));
      return byNumber(label, all, (frame, member) => values[Number(frame.ids[member]) - 1]);
    };
    if (key === "status") return null;
    if (key === "clusters") return byCluster(shown);
    if (key === "generation") return byRow("From generation", store.rows.generation);
    const name = key.slice(key.indexOf(" ") + 1);
    if (key !== "front") return byRow(name, store.column(name).values);
    const colourOf = (frame, member) => colours()[store.front.has(Number(frame.ids[member])) ? "orange" : "faint"];
    return { colourOf, keys: [{ label: "others", colour: colours().faint }] };
  }
}
