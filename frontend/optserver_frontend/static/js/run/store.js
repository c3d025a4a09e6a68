/**
 * What the page knows of one run. Every chart reads from it and listens to it.
 *
 * An evaluation's *number* counts from 1; its *row* in the arrays here is `number - 1`. The arrays may be longer than
 * `count`, and are replaced as they grow: read them afresh at each draw.
 *
 * Topics for `on`: "run", "columns", "evaluations", "generations", "selection", "filters", "shortlist", "hypervolume",
 * "connection", "snapshot", and the kind of any other event that the server publishes for the run, whose listeners get
 * its subjects.
 */
import { formatNumber } from "../charts/numbers.js";
import { Noise, estimateText } from "./noise.js";

export const STATUSES = ["queued", "running", "ok", "failed", "cancelled", "pruned"];
export const [QUEUED, RUNNING, OK, FAILED, CANCELLED, PRUNED] = STATUSES.keys();
export const ORIGINS = ["search", "baseline", "user", "earlier"];
export const [SEARCH, EARLIER] = ["search", "earlier"].map((origin) => ORIGINS.indexOf(origin));

/**
 * @typedef {object} Column A variable or an output.
 * @property {string} name
 * @property {"objective" | "constraint" | "variable" | "output"} kind
 * @property {string} unit
 * @property {Float64Array} values By row; NaN where there is none. A choice is its index.
 * @property {(number | null)[]} [limits] Of a constraint: its min and max, widened by its tolerance.
 * @property {boolean} [isConstant] An equality that every design keeps.
 * @property {Float64Array} [predicted] Of an objective.
 * @property {"minimize" | "maximize"} [goal]
 * @property {Array<string | number | boolean>} [choices]
 * @property {boolean} [log]
 * @property {string} [type] Of a variable, as are its bounds.
 * @property {number} [lower]
 * @property {number} [upper]
 * @property {number | null} [min] Of a constraint, as is `max`.
 * @property {number | null} [max]
 *
 * @typedef {object} Filters
 * @property {"" | "front" | "feasible" | "infeasible" | "failed" | "pruned" | "shortlist"} only
 * @property {Map<string, [number, number]>} ranges By a column's name.
 */

const MOST_OUTPUTS = 200; // beside objectives and constraints; the export has the rest

const ROW_TYPES = {
  generation: Uint32Array,
  status: Uint8Array,
  origin: Uint8Array,
  excluded: Uint8Array,
  feasible: Uint8Array,
  fidelity: Uint8Array, // 0 is the last level
  cost: Float64Array,
  violation: Float64Array,
  seconds: Float32Array,
};

export class Store {
  /** @type {{run: string, workers: string}} */
  urls;
  /** @type {Record<string, import("./curves.js").Curve>} The targets of curve objectives, by the curve's name. */
  targets;
  /** @type {[string, string][]} Each name that has a unit, and that unit. */
  units = [];
  /** @type {[string, import("./curves.js").CurveLabels][]} By a curve's name. */
  curveLabels = [];
  /** Whether its solver is a user's own program, which may show progress and draw pictures. */
  runsCode = false;
  isMember = false;
  mayEdit = false;
  csrfToken = "";

  /** @param {{columns: Column[]}} page What the view wrote into the page. Each of its keys becomes a field. */
  constructor(page) {
    Object.assign(this, page);
    /** All variables, with no values. */
    this.variables = page.columns.filter((column) => column.kind === "variable");
    this.cursor = 0;
    /** @type {"connecting" | "live" | "lost" | "refused"} */
    this.connection = "connecting";
    this.count = 0;
    /** Typed arrays by row; `reason`, an array of text; and `cursor`, which changes whenever the row is sent. */
    this.rows = { reason: [], cursor: [] };
    for (const [name, Type] of Object.entries(ROW_TYPES)) this.rows[name] = new Type(0);
    /** @type {Column[]} Objectives, constraints, variables, then other outputs. A very large run leaves some out. */
    this.columns = page.columns.map((column) => ({ ...column, values: new Float64Array(0) }));
    this.objectives = this.columns.filter((column) => column.kind === "objective");
    for (const objective of this.objectives) objective.predicted = new Float64Array(0);
    /** Arrays by a generation's number; `last` is the highest. */
    this.generations = { last: 0, screenedOut: [], repeated: [], notices: new Map() };
    /** @type {Set<number>} Numbers. */
    this.front = new Set();
    this.noise = new Noise();
    /** @type {Set<number>} Numbers. */
    this.shortlist = new Set();
    /** @type {{evaluations: number[], values: number[]} | null} With several objectives, once the socket is open. */
    this.hypervolume = null;
    /** The baseline design's number; 0 if there is none, or it is excluded. */
    this.baseline = 0;
    /** @type {number[]} Numbers, in the order chosen. */
    this.selection = [];
    /** @type {Filters} */
    this.filters = { only: "", ranges: new Map() };
  }

  #listeners = new Map();
  #passing = null;
  /** The numbers of all evaluations with the baseline's design. A repeat or a correction may join or leave them. */
  #baselines = new Set();

  /** @param {string} topics Separated by spaces. @param {(subjects?: number[]) => void} listener */
  on(topics, listener) {
    for (const topic of topics.split(" "))
      this.#listeners.set(topic, [...(this.#listeners.get(topic) ?? []), listener]);
  }

  emit(topic, subjects) {
    for (const listener of this.#listeners.get(topic) ?? []) listener(subjects);
  }

  /** Takes in a snapshot or an update. Both say how rows stand now, so applying one twice does no harm. */
  apply({ cursor, run, evaluations, generations, front, noise, hypervolume, events = {} }) {
    this.cursor = cursor ?? this.cursor;
    if (run) this.run = { ...run, receivedAt: performance.now() };
    const hasNewColumns = evaluations && this.#applyEvaluations(evaluations);
    if (generations) this.#applyGenerations(generations);
    if (front) this.front = new Set(front);
    if (noise) this.noise = new Noise(noise);
    if (hypervolume) this.hypervolume = hypervolume;
    if (hypervolume) this.emit("hypervolume");
    if (hasNewColumns) this.emit("columns");
    if (run) this.emit("run");
    if (evaluations || front || noise) {
      this.#passing = null;
      this.emit("evaluations");
    }
    if (generations) this.emit("generations");
    for (const [kind, subjects] of Object.entries(events)) this.emit(kind, subjects);
  }

  /** @returns {boolean} Whether they brought new columns. */
  #applyEvaluations({ number, baseline, reasons, reason, values, outputs, predicted, ...rest }) {
    number ??= new Uint32Array(reason.length).map((_, row) => row + 1);
    const declared = this.columns.filter(({ kind }) => kind !== "output");
    const dropped = declared.splice(values.length);
    for (const { name } of dropped) this.filters.ranges.delete(name);
    this.columns = this.columns.filter((column) => !dropped.includes(column));
    this.#reserve(number.at(-1) ?? 0);
    const put = (target, source) => {
      if (source?.buffer)
        target.set(source); // a snapshot has every row
      else for (let i = 0; i < number.length; i++) target[number[i] - 1] = source?.[i] ?? NaN;
    };
    for (const name of Object.keys(ROW_TYPES)) put(this.rows[name], rest[name]);
    for (const [k, column] of declared.entries()) put(column.values, values[k]);
    const [sent, known] = [new Map(outputs), this.columns.length];
    for (const name of sent.keys())
      if (!this.column(name) && this.columns.length < declared.length + MOST_OUTPUTS) this.#addOutput(name);
    for (const column of this.columns.slice(declared.length)) put(column.values, sent.get(column.name));
    for (const [k, column] of this.objectives.entries()) put(column.predicted, predicted[k]);
    for (let i = 0; i < number.length; i++) {
      this.rows.reason[number[i] - 1] = reasons[reason[i]];
      this.rows.cursor[number[i] - 1] = this.cursor;
      this.#baselines.delete(number[i]);
    }
    for (const each of baseline ?? []) this.#baselines.add(each);
    const first = this.#baselines.size && Math.min(...this.#baselines);
    this.baseline = this.rows.excluded[first - 1] ? 0 : first;
    return this.columns.length > known;
  }

  /** A solver's other outputs are known only once it has returned them. */
  #addOutput(name) {
    const unit = new Map(this.units).get(name) ?? "";
    this.columns.push({ name, kind: "output", unit, values: new Float64Array(this.rows.status.length).fill(NaN) });
  }

  #reserve(count) {
    this.count = Math.max(this.count, count);
    if (count <= this.rows.status.length) return;
    const grown = (old) => {
      const array = new old.constructor(count + Math.ceil(count / 4));
      array.set(old);
      return array;
    };
    for (const name of Object.keys(ROW_TYPES)) this.rows[name] = grown(this.rows[name]);
    for (const column of this.columns) column.values = grown(column.values);
    for (const column of this.objectives) column.predicted = grown(column.predicted);
  }

  #applyGenerations({ number, screened_out, repeated, notices }) {
    const known = this.generations;
    for (let i = 0; i < number.length; i++) {
      known.screenedOut[number[i]] = screened_out[i];
      known.repeated[number[i]] = repeated[i];
      known.last = Math.max(known.last, number[i]);
    }
    for (const [text, generation] of notices) known.notices.set(text, generation);
  }

  /** Replaces the selection. @param {number[]} numbers */
  select(numbers) {
    this.selection = [...new Set(numbers)];
    this.emit("selection");
  }

  /** @returns {number[]} The selection, without numbers from the address that the run has yet to reach. */
  get selected() {
    return this.selection.filter((number) => number <= this.count);
  }

  /** Adds a design to the selection, or takes it out. */
  toggle(number) {
    const others = this.selection.filter((chosen) => chosen !== number);
    this.select(others.length < this.selection.length ? others : [...others, number]);
  }

  /** What a click on a design does: with Shift, Ctrl or Cmd it adds; on no design it clears. */
  pick(number, event) {
    if (number && (event?.shiftKey || event?.ctrlKey || event?.metaKey)) this.toggle(number);
    else this.select(number ? [number] : []);
  }

  /** @param {Partial<Filters>} changes */
  filter(changes) {
    this.filters = { ...this.filters, ...changes };
    this.#passing = null;
    this.emit("filters");
  }

  setShortlist(numbers) {
    this.shortlist = new Set(numbers);
    this.emit("shortlist");
    if (this.filters.only === "shortlist") this.filter({});
  }

  get isFiltered() {
    return Boolean(this.filters.only || this.filters.ranges.size);
  }

  /** @returns {Uint8Array} By row: 1 where the filters let an evaluation through. */
  get passing() {
    if (this.#passing) return this.#passing;
    const { status, feasible, fidelity } = this.rows;
    const admits = {
      "": () => true,
      front: (row) => this.front.has(row + 1),
      feasible: (row) => feasible[row] && !fidelity[row],
      infeasible: (row) => status[row] === OK && !feasible[row] && !fidelity[row],
      failed: (row) => status[row] === FAILED,
      pruned: (row) => status[row] === PRUNED,
      shortlist: (row) => this.shortlist.has(row + 1),
    }[this.filters.only];
    const passing = new Uint8Array(this.count);
    for (let row = 0; row < this.count; row++) passing[row] = Number(admits(row));
    for (const [name, [low, high]] of this.filters.ranges) {
      const { values } = this.column(name);
      for (let row = 0; row < this.count; row++) if (!(values[row] >= low && values[row] <= high)) passing[row] = 0;
    }
    return (this.#passing = passing);
  }

  /** @returns {Column | undefined} */
  column(name) {
    return this.columns.find((column) => column.name === name);
  }

  /** @returns {import("./noise.js").Estimate | undefined} Of an objective that is noisy, near the front. */
  estimate(column, number) {
    const estimate = this.noise.estimates.get(number)?.[this.objectives.indexOf(column)];
    return estimate?.std ? estimate : undefined;
  }

  /** What a design is ranked by: its estimate if it has one, and else its result. */
  rankValue(column, number) {
    return this.estimate(column, number)?.mean ?? column.values[number - 1];
  }

  /** A word or two on how an evaluation stands. */
  standing(number) {
    const { status, excluded, feasible, violation } = this.rows;
    if (excluded[number - 1]) return "excluded";
    if (this.front.has(number)) return this.objectives.length > 1 ? "front" : "best";
    if (this.noise.outliers.has(number)) return "outlier";
    if (status[number - 1] === OK && this.rows.fidelity[number - 1]) return "cheap";
    if (status[number - 1] !== OK || feasible[number - 1]) return STATUSES[status[number - 1]];
    return violation[number - 1] > 0 ? "infeasible" : "not allowed";
  }

  /** The name of an evaluation's fidelity; empty if the problem has none. */
  level(number) {
    return this.run.fidelities[this.rows.fidelity[number - 1]] ?? "";
  }

  /** Its standing as a user reads it: a cheap result goes by its level. */
  standingText(number) {
    return this.standing(number) === "cheap" ? this.level(number) : this.standing(number);
  }

  /** @returns {string[]} Lines for a tooltip. */
  describe(number) {
    const row = number - 1;
    const title = `Evaluation ${number} · ${this.standingText(number)}${number === this.baseline ? " · baseline" : ""}`;
    if (this.rows.status[row] !== OK) return [title, this.rows.reason[row]].filter(Boolean);
    const lines = this.objectives.map((o) => {
      const [measured, estimate] = [`${formatNumber(o.values[row])} ${o.unit}`.trim(), this.estimate(o, number)];
      return `${o.name}: ${measured}${estimate ? `, estimated ${estimateText(estimate)}` : ""}`;
    });
    const first = this.noise.repeats.get(number);
    return [title, ...(first ? [`Repeats evaluation ${first}`] : []), ...lines];
  }

  /** A key for what is fetched of an evaluation, which a retry or a correction may change. */
  version(number) {
    return `${number} ${this.rows.cursor[number - 1]}`;
  }

  /** The address of an evaluation's page, or of something below it. */
  evaluationUrl(number, below = "") {
    return `${this.urls.run}evaluations/${number}/${below}`;
  }
}
