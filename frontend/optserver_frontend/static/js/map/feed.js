/**
 * The frames of one series of maps, kept up with the server.
 *
 * @typedef {object} Frame The map of one generation.
 * @property {number} generation
 * @property {string} digest Changes with its members.
 * @property {string[]} ids Of each member; "" is none.
 * @property {number[]} points x, y, x, y, …
 * @property {number[]} species The cluster that each member was found in; −1 stands alone.
 * @property {Array<[string, Array<number | string | null>]>} columns A name, and a value for each member.
 * @property {number} diversity
 * @property {number} [clusterCount] Kept here once it is counted.
 * @property {number} largest The greatest distance between two members.
 * @property {number} trustworthiness
 * @property {number | null} rank_correlation
 */
import { Refused, request } from "../requests.js";

const [SHORTEST_REST_MS, LONGEST_REST_MS] = [600, 4000];
const REST = 3; // times as long as the last answer took, so that watching a run takes little of the server

export class Feed {
  /** @type {Frame[]} */
  frames = [];
  /** Frames that the server has still to compute. */
  pending = 0;
  loaded = false;
  error = "";
  /** The distances and the energies' constants on offer. */
  choices = { distances: {}, constants: {} };

  #cursor = -1;
  #edition = "";
  #wanted = false;
  #working = false;
  #stopper = new AbortController();

  /** @param {string} url Ends in a slash. @param {Record<string, string>} query @param {() => void} onChange */
  constructor(url, query, onChange) {
    this.url = url;
    this.query = query;
    this.onChange = onChange;
    this.refresh();
  }

  /** Says that there may be news. Any number of calls make one request. */
  async refresh() {
    this.#wanted = true;
    if (this.#working) return;
    this.#working = true;
    while (this.#wanted && !this.#stopper.signal.aborted) {
      this.#wanted = false;
      const rest = await this.#fetchNews();
      await new Promise((resume) => setTimeout(() => requestAnimationFrame(resume), rest)); // a hidden tab waits here
    }
    this.#working = false;
  }

  stop() {
    this.#stopper.abort();
  }

  /** Gets JSON from below the feed's address, or posts it. A failure's message is fit to show. */
  async request(path, { query = {}, body = null, token = "" } = {}) {
    const headers = { "Content-Type": "application/json", "X-CSRFToken": token };
    const post = body && { method: "POST", body: JSON.stringify(body), headers };
    const address = `${this.url}${path}?${new URLSearchParams({ ...this.query, ...query })}`;
    return (await request(address, { signal: this.#stopper.signal, ...post })).json();
  }

  /** @returns {Promise<number>} Milliseconds to rest. */
  async #fetchNews() {
    const started = performance.now();
    let rest = LONGEST_REST_MS;
    try {
      this.#take(await this.request("frames/", { query: { after: this.#cursor } }));
      const earned = Math.min(REST * (performance.now() - started), LONGEST_REST_MS);
      rest = this.pending ? 0 : Math.max(earned, SHORTEST_REST_MS);
    } catch (error) {
      this.error = error.message;
      this.#wanted ||= !(error instanceof Refused);
    }
    if (!this.#stopper.signal.aborted) this.onChange();
    return rest;
  }

  #take({ frames, cursor, pending, edition, choices }) {
    const outdated = this.#cursor >= 0 && edition !== this.#edition;
    Object.assign(this, { choices, pending: outdated ? 1 : pending, loaded: true, error: "" });
    this.#wanted ||= this.pending > 0;
    this.#edition = edition;
    if (outdated) return void (this.#cursor = -1);
    const known = new Map(this.frames.map((frame) => [frame.generation, frame]));
    const sameOrNew = (frame) => {
      const old = known.get(frame.generation);
      return old?.digest === frame.digest ? old : frame;
    };
    if (frames.length || !pending) {
      this.frames = [...this.frames.filter((frame) => frame.generation <= this.#cursor), ...frames.map(sameOrNew)];
    }
    this.#cursor = cursor;
  }
}
