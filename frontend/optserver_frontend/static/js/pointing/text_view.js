// A solver's text files, one at a time, with every number as a button.
import { fill, h } from "../dom.js";

const PAGE_LINES = 600; // drawn at once
const LONGEST_LINE = 2000; // characters that are drawn
// A number that is no part of a name. Its sign, or an exponent's end, parts it from a column that it touches.
const NUMBER =
  /(?:(?<![\p{L}_])[+-]|(?<![\p{L}_\d.]))(?:\d?\.\d*[+-]\d{3}(?![\d.])|(?:\d+\.?\d*|\.\d+)(?:[eEdD][+-]?\d+)?)/gu;

/** @typedef {{line: number, start: number, text: string}} Spot A number, by its line and its first character, from 0. */
/** @typedef {{path: string, line: number, start: number, colour: string, name: string}} Highlight Its name may be "". */
/** @typedef {{path: string, label: string, load: () => Promise<string[]>}} TextFile */

/** The colour of the n-th thing that was picked. @param {number} index */
export const pickColour = (index) => `var(--series-${1 + (index % 6)})`;

export class TextView {
  /** @type {TextFile[]} */ #files = [];
  /** @type {Highlight[]} */ #highlights = [];
  /** @type {Map<string, Promise<string[]>>} */ #loaded = new Map();
  /** @type {string[]} */ #lines = [];
  #first = 0;
  #foundLine = -1;
  #tabs = h("div", { class: "tabs", role: "tablist" });
  #body = h("div", { class: "text-lines" });
  #search = h("input", { type: "search", placeholder: "Find", "aria-label": "Find in this file" });
  #describe;
  path = "";

  /**
   * @param {HTMLElement} element
   * @param {(spot: Spot, lines: string[]) => void} onPick
   * @param {{fields?: (path: string) => RegExp | null, show?: (text: string) => string}} describe What stands for a
   *   template's fields, which are marked and hold no buttons, and how a piece of a line is turned into letters.
   */
  constructor(element, onPick, describe = {}) {
    this.#describe = { fields: () => null, show: (text) => text, ...describe };
    fill(element, h("header", {}, this.#tabs, this.#search), this.#body);
    this.#body.addEventListener("click", (event) => {
      const { dataset, textContent, parentElement } = /** @type {HTMLElement} */ (event.target);
      if (!dataset.start) return;
      const line = Number(parentElement.parentElement.dataset.number) - 1;
      onPick({ line, start: Number(dataset.start), text: textContent }, this.#lines);
    });
    this.#body.addEventListener("keydown", (event) => this.#moveFocus(event));
    this.#search.addEventListener("input", (event) => {
      event.stopPropagation(); // it is no change to the form
      this.#find(0);
    });
    this.#search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      this.#find(this.#foundLine + 1);
    });
  }

  /** @param {TextFile[]} files */
  async setFiles(files) {
    this.#files = files;
    this.#loaded.clear();
    this.path = "";
    if (files.length) await this.open(files[0].path);
    else fill(this.#body, h("p", { class: "empty" }, "There is no text file of up to 16 MB."));
  }

  /** Shows a file, at a line if one is given. @param {string} path @param {number} [line] */
  async open(path, line) {
    const file = this.#files.find((each) => each.path === path);
    if (!this.#loaded.has(path)) this.#loaded.set(path, file.load());
    const isOther = path !== this.path;
    this.path = path;
    fill(
      this.#tabs,
      this.#files.map((each) => {
        const state = { role: "tab", "aria-selected": String(each === file) };
        return h("button", { type: "button", ...state, onclick: () => this.open(each.path) }, each.label);
      }),
    );
    const lines = await this.#loaded.get(path).catch((error) => error);
    if (path !== this.path) return;
    if (lines instanceof Error) {
      this.#loaded.delete(path);
      return fill(this.#body, h("p", { class: "empty" }, lines.message));
    }
    this.#lines = lines;
    this.#foundLine = isOther ? -1 : this.#foundLine;
    if (isOther || line !== undefined) this.#showLine(line ?? 0);
  }

  /** @param {Highlight[]} highlights */
  highlight(highlights) {
    this.#highlights = highlights;
    for (const names of this.#body.querySelectorAll(".names")) names.remove();
    for (const button of this.#body.querySelectorAll("[data-picked]")) button.removeAttribute("data-picked");
    const rows = this.#body.querySelectorAll(".text-line");
    for (const { path, line, start, colour, name } of highlights) {
      const row = path === this.path && rows[line - this.#first];
      if (!row) continue;
      const button = [...row.querySelectorAll("button")].findLast((each) => Number(each.dataset.start) <= start);
      button?.setAttribute("data-picked", "");
      button?.style.setProperty("--pick", colour);
      if (!name) continue;
      const names = row.querySelector(".names") ?? row.appendChild(h("span", { class: "names" }));
      names.appendChild(h("span", {}, name)).style.setProperty("--pick", colour);
    }
  }

  #showLine(line) {
    const count = this.#lines.length;
    this.#first = Math.max(0, Math.min(line - PAGE_LINES / 2, count - PAGE_LINES));
    const end = Math.min(count, this.#first + PAGE_LINES);
    const jump = (label, to) =>
      h("button", { type: "button", class: "button small", onclick: () => this.#showLine(to) }, label);
    const rows = this.#lines.slice(this.#first, end).map((text, k) => this.#drawLine(text, this.#first + k));
    fill(
      this.#body,
      this.#first > 0 && [jump("Earlier lines", this.#first), jump("The start", 0)],
      rows,
      end < count && [
        jump(`Later lines (${(count - end).toLocaleString("en")} more)`, end),
        jump("The end", count - 1),
      ],
    );
    this.#body.querySelector("[data-start]")?.setAttribute("tabindex", "0");
    this.#body.scrollTop = (rows[line - this.#first]?.offsetTop ?? 0) - this.#body.clientHeight / 3;
    this.highlight(this.#highlights);
  }

  #drawLine(whole, number) {
    const { fields, show } = this.#describe;
    const text = whole.slice(0, LONGEST_LINE).trimEnd();
    const pattern = fields(this.path);
    const marked = pattern ? [...text.matchAll(pattern)] : [];
    const isInField = ({ index }) =>
      marked.some((field) => field.index <= index && index < field.index + field[0].length);
    const numbers = [...text.matchAll(NUMBER)].filter((match) => /\d/.test(match[0]) && !isInField(match));
    const pieces = [];
    let position = 0;
    for (const match of [...marked, ...numbers].sort((a, b) => a.index - b.index)) {
      const button = { type: "button", tabindex: "-1", "data-start": String(match.index) };
      pieces.push(show(text.slice(position, match.index)));
      pieces.push(marked.includes(match) ? h("mark", {}, show(match[0])) : h("button", button, match[0]));
      position = match.index + match[0].length;
    }
    const line = { class: number === this.#foundLine ? "text-line found" : "text-line", "data-number": number + 1 };
    return h("div", line, h("span", {}, pieces, show(text.slice(position))));
  }

  /** The first line from `from` on that holds the search text, going round at the end. */
  #find(from) {
    const wanted = this.#search.value.toLowerCase();
    const holds = (line) => line.toLowerCase().includes(wanted);
    const later = this.#lines.findIndex((line, number) => number >= from && holds(line));
    this.#foundLine = wanted ? (later < 0 ? this.#lines.findIndex(holds) : later) : -1;
    this.#search.setAttribute("aria-invalid", String(wanted !== "" && this.#foundLine < 0));
    if (this.#foundLine >= 0) this.#showLine(this.#foundLine);
  }

  /** The text is one stop of the Tab key, and the arrow keys move among its numbers. */
  #moveFocus(event) {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    const from = event.target;
    if (!step || !from.dataset.start) return;
    event.preventDefault();
    const all = [...this.#body.querySelectorAll("[data-start]")];
    const ahead = step > 0 ? all.slice(all.indexOf(from) + 1) : all.slice(0, all.indexOf(from)).reverse();
    let to = ahead[0];
    if (event.key === "ArrowUp" || event.key === "ArrowDown") {
      const row = ahead.find((each) => each.parentElement !== from.parentElement)?.parentElement;
      const distance = (each) => Math.abs(each.dataset.start - from.dataset.start);
      to = row && [...row.querySelectorAll("button")].sort((a, b) => distance(a) - distance(b))[0];
    }
    if (!to) return;
    from.tabIndex = -1;
    to.tabIndex = 0;
    to.focus();
  }
}
