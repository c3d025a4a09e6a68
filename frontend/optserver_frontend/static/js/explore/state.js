/**
 * What the page shows: a design as one number for each variable (a choice's is its index), and the chosen outputs.
 * Its parts listen for "models", "outputs", "view", "point", "sliced", "summaries" and "news".
 */
import { writeAddress } from "../address.js";
import { byId } from "../dom.js";
import { getJson, postOnce, request } from "../requests.js";

export const MOST_OUTPUTS = 8;
const USUAL_OUTPUTS = 4;

/** Shows what went wrong at the top of the page; an empty text takes it away. */
export function complain(text) {
  Object.assign(byId("complaint"), { textContent: text, hidden: !text });
}

/** Runs `work` when asked, but one at a time: what is asked meanwhile becomes one more run. */
export function oneAtATime(work, onError = (error) => complain(error.message)) {
  let [isBusy, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isBusy) return;
    isBusy = true;
    while (isWanted) {
      isWanted = false;
      await work().catch(onError);
    }
    isBusy = false;
  };
}

export class ExploreState {
  /** @type {number[]} */
  point = [];
  /** @type {string[]} */
  outputs = [];
  /** @type {Set<number>} */
  held = new Set();
  /** @type {Record<string, any>} For each output, its quality and importance. */
  summaries = {};
  /** @type {any} The latest predictions along the variables. */
  sliced = null;
  /** @type {any} */
  overview = null;
  /** @type {any} */
  start = null;
  /** @type {number[]} The variables that were moved last. */
  moved = [];
  isNear = false;
  #events = new EventTarget();

  constructor(page) {
    this.page = page;
    this.variables = page.variables.map((variable, column) => ({ ...variable, column }));
    this.free = this.variables.filter((variable) => variable.isFree);
  }

  on(names, listener) {
    for (const name of names.split(" "))
      this.#events.addEventListener(name, (/** @type {any} */ event) => listener(event.detail));
  }

  emit(name, detail = null) {
    this.#events.dispatchEvent(new CustomEvent(name, { detail }));
  }

  /** An output's unit, and its goal or limits. */
  describe(name) {
    const declared = this.page.columns.find((column) => column.name === name);
    return { ...declared, name, unit: this.page.units[name] ?? "" };
  }

  /** @param {string} question @param {Record<string, any>} fields A list of `output` is sent one by one. */
  ask(question, { output = [], ...fields } = {}) {
    const query = new URLSearchParams({ version: this.overview?.version ?? "", ...fields });
    for (const name of [output].flat()) query.append("output", name);
    return getJson(`${this.page.urls.run}explore/${question}?${query}`);
  }

  /** The design and the ranges, as a question's fields. */
  get place() {
    return { at: this.point, ...(this.isNear && { around: this.start.point }) };
  }

  async steer(action, fields) {
    const options = { headers: { "X-CSRFToken": this.page.csrfToken }, body: new URLSearchParams(fields) };
    return (await (await request(`${this.page.urls.run}steer/${action}`, options, postOnce)).json()).result;
  }

  /** Fits the models to the results so far. The first time, the view is the one in the address. */
  async load() {
    const query = new URLSearchParams(location.search);
    const number = this.start?.number ?? query.get("evaluation");
    this.overview = await this.ask("overview", { evaluation: number ?? "" });
    const { starts, outputs, notable } = this.overview;
    this.start = starts.find((start) => `${start.number}` === `${number}`) ?? starts[0];
    this.summaries = {};
    if (!this.point.length) {
      const at = query.get("at")?.split(",").map(Number);
      this.point = at?.length === this.variables.length && at.every(Number.isFinite) ? at : this.start.point;
      this.outputs = query.getAll("output");
      this.isNear = query.get("range") === "near";
    }
    const wanted = this.outputs.filter((name) => outputs.includes(name)).slice(0, MOST_OUTPUTS);
    const chosen = wanted.length ? wanted : notable.slice(0, USUAL_OUTPUTS);
    this.outputs = outputs.filter((name) => chosen.includes(name));
    this.emit("models");
  }

  get isAtStart() {
    return `${this.point}` === `${this.start.point}`;
  }

  /** @param {number[]} point @param {number[]} moved */
  setPoint(point, moved = []) {
    Object.assign(this, { point, moved });
    writeAddress("at", this.isAtStart ? "" : `${point}`);
    this.emit("point");
  }

  /** @param {Record<number, number>} values By the variables' places. */
  move(values) {
    this.setPoint(Object.assign([...this.point], values), Object.keys(values).map(Number));
  }

  startFrom(number) {
    this.start = this.overview.starts.find((start) => start.number === number);
    writeAddress("evaluation", `${number}`);
    this.setPoint(this.start.point);
    this.emit("view");
  }

  showNear(isNear) {
    this.isNear = isNear;
    writeAddress("range", isNear ? "near" : "");
    this.emit("view");
  }

  showOutputs(names) {
    this.outputs = names;
    writeAddress("output", ...names);
    this.emit("outputs");
  }
}
