// Making outputs of the numbers that a solver wrote. The server suggests each rule, and tries it on the sample.
import { byId, fill, pageData, part } from "../dom.js";
import { request } from "../requests.js";
import { addCard, findFreeName, focusCard, inputOf, labelCard } from "./picks.js";
import { showReading } from "./reading.js";
import { TextView } from "./text_view.js";

const TYPING_MS = 250;
const WAITING_MS = 500;

const page = pageData();
const form = byId("outputs");
const list = byId("cards");
/** @type {WeakMap<Element, import("./reading.js").Reading>} */
const readings = new WeakMap();
/** @type {TextView | null} */
let view = null;
let edits = 0;
/** @type {Element | null} A card whose rule was just chosen anew, so that the text should move to what it reads. */
let rechosen = null;

/** @param {string} url @param {Record<string, any>} options */
const ask = async (url, { headers = {}, ...options } = {}) =>
  (await request(url, { ...options, headers: { ...headers, Accept: "application/json" } })).json();
const nameOf = (card) => inputOf(card, "name").value.trim();
const freeName = (name) => findFreeName(name, [...page.takenNames, ...[...list.children].map(nameOf)]);
const changed = () => list.dispatchEvent(new Event("input", { bubbles: true }));

/** Shows the solver's log until the trial has ended. */
async function waitForTrial() {
  const answer = await ask(page.logUrl).catch(() => null);
  if (answer && !["queued", "running"].includes(answer.status)) return location.reload();
  if (answer) {
    byId("status").textContent = answer.status;
    byId("log").textContent = answer.log;
    byId("log").scrollTop = byId("log").scrollHeight;
  }
  setTimeout(waitForTrial, WAITING_MS);
}

function refuse(message) {
  byId("refusal").hidden = !message;
  byId("refusal").textContent = message;
  if (message) byId("refusal").scrollIntoView({ block: "nearest" });
}

/** @param {Record<string, string>} values @param {{label: string, rule: string}[]} choices */
function addOutput({ target = "", ...values }, choices = []) {
  const card = addCard(byId("card"), list, values);
  const isFormula = "formula" in values && !values.rule;
  part(card, "rule").hidden = isFormula;
  part(card, "formula").hidden = !isFormula;
  const targets = [...new Set([...page.targets, target])].filter(Boolean); // its file may be missing
  inputOf(card, "target").append(...targets.map((path) => new Option(path, path, false, path === target)));
  const select = fill(
    part(card, "choices"),
    choices.map(({ label, rule }) => new Option(label, rule)),
  );
  select.hidden = choices.length < 2;
  select.addEventListener("input", () => {
    inputOf(card, "rule").value = select.value;
    rechosen = card;
  });
  inputOf(card, "rule").addEventListener("input", () => (select.value = inputOf(card, "rule").value));
  part(card, "reading").addEventListener("click", () => showPlace(card));
  return card;
}

function showPlace(card) {
  const { path, places } = readings.get(card) ?? {};
  if (places?.length) view.open(path, places[0][0]);
}

/** @param {import("./text_view.js").Spot} spot @param {string[]} lines */
async function pick({ line, start, text }, lines) {
  const character = [...lines[line].slice(0, start + text.length - 1)].length;
  const query = new URLSearchParams({ path: view.path, line: String(line), character: String(character) });
  try {
    const { name, choices } = await ask(`${form.dataset.suggestion}&${query}`);
    refuse("");
    focusCard(addOutput({ name: freeName(name), rule: choices[0].rule }, choices));
    changed();
  } catch (error) {
    refuse(error.message);
  }
}

/** Only what an output of this kind can be: a list is no objective, and a number is not fitted. */
function offerAims(card, kind) {
  const isCurve = kind === "curve";
  const target = inputOf(card, "target");
  const isFitted = kind !== "number" && Boolean(target.value || target.closest("label").dataset.setAside);
  const allowed = {
    goal: kind === "number",
    min: !isCurve,
    max: !isCurve,
    target: isCurve || isFitted,
    sigma: isFitted,
  };
  for (const [key, isAllowed] of Object.entries(allowed)) {
    const input = inputOf(card, key);
    const label = input.closest("label");
    // A rule may be of another kind only while it is being typed, so what was entered comes back.
    if (isAllowed) input.value ||= label.dataset.setAside ?? "";
    label.dataset.setAside = isAllowed ? "" : input.value || (label.dataset.setAside ?? "");
    if (!isAllowed) input.value = "";
    label.hidden = !isAllowed;
  }
  part(card, "aims").hidden = isCurve;
}

function highlightReadings() {
  const highlights = [...list.children].flatMap((card, index) => {
    const colour = labelCard(card, index);
    const { path, places = [] } = readings.get(card) ?? {};
    return places.map(([line, start], k) => ({ path, line, start, colour, name: k ? "" : nameOf(card) }));
  });
  view?.highlight(highlights);
}

async function preview() {
  const edit = edits;
  const cards = [...list.children];
  // With its token among the fields it would count as a form, whose answer the server stores.
  const body = new FormData(form);
  const headers = { "X-CSRFToken": body.get("csrfmiddlewaretoken") };
  body.delete("csrfmiddlewaretoken");
  const answer = await ask(form.dataset.preview, { method: "POST", body, headers }).catch((error) => error);
  if (edit !== edits) return;
  if (answer instanceof Error) return refuse(answer.message);
  for (const [index, card] of cards.entries()) {
    const reading = answer.readings[index];
    const isBlank = !inputOf(card, "rule").value && !inputOf(card, "formula").value;
    readings.set(card, reading);
    part(card, "reading").hidden = isBlank;
    showReading(part(card, "reading"), reading);
    if (!reading.failure) offerAims(card, reading.kind);
  }
  byId("problem-file").textContent = answer.problemFile;
  highlightReadings();
  if (rechosen && readings.get(rechosen)?.kind === "number") showPlace(rechosen);
  rechosen = null;
}

function start() {
  if (page.paths.length) {
    view = new TextView(byId("text"), pick);
    const labels = { [page.printed[0]]: "What it printed", [page.printed[1]]: "Its standard error" };
    const load = async (path) => (await ask(`${form.dataset.sample}&${new URLSearchParams({ path })}`)).text;
    view.setFiles(
      page.paths.map((path) => ({
        path,
        label: labels[path] ?? path,
        load: async () => (await load(path)).split("\n"),
      })),
    );
  }
  for (const values of page.cards) addOutput(values);
  list.addEventListener("input", () => {
    const edit = ++edits;
    highlightReadings();
    setTimeout(() => edit === edits && preview(), TYPING_MS);
  });
  for (const key of ["formula", "rule"]) {
    byId(`add-${key}`).addEventListener("click", () => {
      focusCard(addOutput({ name: freeName("output"), [key]: "" }));
      changed();
    });
  }
  preview();
}

if (form) start();
else waitForTrial();
