// Making variables of the numbers in an input deck. A line is kept as one character a byte, so places are exact.
import { byId, pageData, part } from "../dom.js";
import { pathOf } from "../projects/uploads.js";
import { request } from "../requests.js";
import { guessBounds, guessName, guessSolver, parseNumber, rankAsDeck } from "./deck_guesses.js";
import { addCard, findFreeName, focusCard, inputOf, labelCard } from "./picks.js";
import { TextView } from "./text_view.js";

const MOST_BYTES = 16 * 2 ** 20;
const MOST_TABS = 100;
const WIDTH = /:[<>^]?[+ ]?#?0?[1-9]/; // in a field's format

const page = pageData();
const form = byId("deck");
const list = byId("marks");
/** @type {WeakMap<Element, import("./text_view.js").Spot & {path: string, lineText: string}>} */
const spots = new WeakMap();
/** @type {Element[]} Cards whose file is not among the chosen ones. They come back with it. */
let setAside = [];
let isLayoutChosen = false;
const view = new TextView(byId("text"), pick, { fields: findFields, show: showBytes });

const nameOf = (card) => inputOf(card, "name").value.trim();
const findOffset = (lines, { line, start }) => lines.slice(0, line).reduce((sum, text) => sum + text.length + 1, start);
const escapeText = (text) => text.replace(/[^\w\s]/g, "\\$&");

/** @param {Blob} blob */
async function readLines(blob) {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  if (bytes.subarray(0, 1024).includes(0)) throw new Error("This is not a text file.");
  return new TextDecoder("latin1").decode(bytes).split("\n");
}

const BYTES = new Map([...new TextDecoder("latin1").decode(Uint8Array.from(Array(256).keys()))].map((c, k) => [c, k]));

/** As UTF-8, if it is that. @param {string} text */
function showBytes(text) {
  const decoded = new TextDecoder().decode(Uint8Array.from(text, (letter) => BYTES.get(letter)));
  return decoded.includes("\ufffd") ? text : decoded;
}

/** In a file that is a template already: its delimiters around one of the project's variables. */
function findFields(path) {
  if (!page.files.some((file) => file.path === path && file.isTemplate)) return null;
  const [left, right] = page.delimiters.map(escapeText);
  const inner = `(?:(?!${left}|${right}).){0,200}`;
  return new RegExp(`${left}(?=${inner}(?:${page.variables.map(escapeText).join("|")}))${inner}${right}`, "g");
}

/** @param {import("./text_view.js").Spot} spot @param {string[]} lines */
function pick(spot, lines) {
  const start = findOffset(lines, spot);
  const cards = [...list.children];
  const isHere = (card) => spots.get(card).path === view.path && inputOf(card, "start").value === String(start);
  const card = cards.find(isHere) ?? addMark(spot, start, lines, cards);
  list.dispatchEvent(new Event("input", { bubbles: true }));
  focusCard(card);
}

function addMark(spot, start, lines, cards) {
  const name = findFreeName(guessName(lines, spot), [...page.variables, ...cards.map(nameOf)]);
  const [lower, upper] = guessBounds(parseNumber(spot.text));
  // Equal numbers, such as the areas of ten bars, tend to have equal ranges.
  const twin = cards.findLast((card) => spots.get(card).text === spot.text);
  const range =
    twin && Object.fromEntries(["lower", "upper", "unit", "type"].map((key) => [key, inputOf(twin, key).value]));
  const { path } = view;
  const card = addCard(byId("mark"), list, {
    path,
    start,
    end: start + spot.text.length,
    name,
    lower,
    upper,
    ...range,
  });
  spots.set(card, { ...spot, path, lineText: lines[spot.line] });
  part(card, "show").textContent = `${spot.text}, line ${spot.line + 1}`;
  part(card, "show").addEventListener("click", () => view.open(path, spot.line));
  return card;
}

/** Numbers of one name are one variable, whose first card has the bounds, or else a known variable's value. */
function showMarks() {
  const names = [...new Set([...list.children].map(nameOf))];
  const seen = new Set();
  const highlights = [...list.children].map((card) => {
    const name = nameOf(card);
    const isKnown = page.variables.includes(name);
    part(card, "range").hidden = isKnown || seen.has(name);
    part(card, "reference").hidden = !isKnown || seen.has(name);
    part(card, "question").textContent = `Value of ${name} for which the deck has ${spots.get(card).text} here`;
    part(card, "same").hidden = !isKnown && !seen.has(name);
    part(card, "same").textContent = `It changes together with ${name}, in proportion.`;
    seen.add(name);
    return { ...spots.get(card), name, colour: labelCard(card, names.indexOf(name)) };
  });
  view.highlight(highlights);
}

/** @typedef {{path: string, size: number, fetch: () => Promise<Blob>}} DeckFile */

/** Shows the first, and guesses its layout. @param {DeckFile[]} files @returns {Promise<string>} its likely command */
async function showFiles(files) {
  const small = files.filter(({ size }) => size <= MOST_BYTES).slice(0, MOST_TABS);
  await view.setFiles(small.map(({ path, fetch }) => ({ path, label: path, load: () => fetch().then(readLines) })));
  if (!small.length) return "";
  const [{ path, fetch }] = small;
  const text = await (await fetch()).text();
  const { command, layout } = guessSolver(path, text);
  const fields = findFields(path);
  const hasWidths = fields && text.match(fields)?.some((field) => WIDTH.test(field));
  if (!isLayoutChosen) byId("layout").value = layout === "free" && hasWidths ? "same" : layout;
  return command;
}

/** A card stays while its line does, as when the files are chosen again with a forgotten mesh. @param {DeckFile[]} files */
async function keepMarks(files) {
  const cards = [...list.children, ...setAside];
  const paths = new Set(cards.map((card) => spots.get(card).path));
  const linesOf = new Map();
  for (const { path, fetch } of files.filter(({ path }) => paths.has(path))) {
    linesOf.set(path, await readLines(await fetch()).catch(() => []));
  }
  setAside = [];
  list.replaceChildren();
  for (const card of cards) {
    const spot = spots.get(card);
    const lines = linesOf.get(spot.path);
    if (lines?.[spot.line] === spot.lineText) {
      const start = findOffset(lines, spot);
      inputOf(card, "start").value = start;
      inputOf(card, "end").value = start + spot.text.length;
      list.append(card);
    } else setAside.push(card);
  }
  showMarks();
}

async function showChosenFiles() {
  const chosen = [...form.querySelectorAll("input[type=file]")].flatMap((input) => [...input.files]);
  const files = chosen
    .map((file) => ({ path: pathOf(file), size: file.size, fetch: async () => file }))
    .filter(({ path }) => !/(^|\/)\./.test(path))
    .sort((a, b) => rankAsDeck(a.path) - rankAsDeck(b.path));
  await keepMarks(files);
  byId("work").hidden = !files.length;
  const command = await showFiles(files);
  byId("name").value ||= view.path.replace(/\.\w+$/, "");
  byId("commands").value ||= command;
}

list.addEventListener("input", showMarks);
byId("layout").addEventListener("change", () => (isLayoutChosen = true));
for (const input of form.querySelectorAll("input[type=file]")) input.addEventListener("change", showChosenFiles);
showFiles(page.files.map((file) => ({ ...file, fetch: async () => (await request(file.url)).blob() })));
