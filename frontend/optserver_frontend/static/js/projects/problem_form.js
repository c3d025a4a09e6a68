// The problem form: adding, removing and pasting rows, and showing only the fields that apply.
import { send, showFaults } from "./submit.js";

const form = document.getElementById("problem");
const paste = document.querySelector("#paste form");

const rowsOf = (section) => form.querySelector(`[data-section=${section}] [data-rows]`);
const nameOf = (row) => row.querySelector(".name").value.trim();
const isBlank = (row) => [...row.querySelectorAll("input")].every((input) => !input.value.trim());
const changed = () => form.dispatchEvent(new Event("input"));

/** In the page's order, so that a field that decides on others is settled before them. */
function showWhatApplies() {
  for (const element of form.querySelectorAll("[data-when]")) {
    const [name, values] = element.dataset.when.split("=");
    const deciding = document.getElementById(name);
    element.hidden = deciding.closest("[hidden]") !== null || !values.split(" ").includes(deciding.value);
  }
  for (const row of rowsOf("variables").children) {
    row.classList.toggle("is-choice", row.querySelector(".type").value === "choice");
  }
  for (const input of form.querySelectorAll(
    ".entry input:is(.active_if, .scatter, .formula, .sigma, .tolerance, .margin)",
  )) {
    if (input.value) input.closest(".entries").classList.add("with-formulas");
  }
  const names = [...rowsOf("importance").children].map((row) => new Option(nameOf(row)));
  document.getElementById("class-names").replaceChildren(...names);
}

/** @param {Element} table @returns {Element} the new row */
function addRow(table) {
  const row = table.querySelector("template").content.firstElementChild.cloneNode(true);
  return table.querySelector("[data-rows]").appendChild(row);
}

/** Rows that the server rendered replace those of the same name, and follow the rest. Returns those that came. */
function merge(section, html) {
  const rows = rowsOf(section);
  const arrived = [...Object.assign(document.createElement("template"), { innerHTML: html }).content.children];
  for (const row of [...rows.children].filter(isBlank)) row.remove();
  const known = new Map([...rows.children].map((row) => [nameOf(row), row]));
  for (const row of arrived) {
    if (known.has(nameOf(row))) known.get(nameOf(row)).replaceWith(row);
    else rows.append(row);
    known.delete(nameOf(row));
  }
  return arrived;
}

/** Gives each class that a variable names a row, whose factor the user then fills in. */
function declareClasses() {
  const declared = new Set([...rowsOf("importance").children].map(nameOf));
  const used = new Set([...rowsOf("variables").querySelectorAll(".importance")].map((input) => input.value.trim()));
  for (const name of used) {
    if (name && !declared.has(name))
      addRow(rowsOf("importance").closest(".entries")).querySelector(".name").value = name;
  }
}

form.addEventListener("click", ({ target }) => {
  const table = target.closest(".entries");
  if (target.matches("[data-add]")) addRow(table).querySelector("input").focus();
  if (target.matches("[data-formulas]")) {
    table.classList.add("with-formulas");
    (table.querySelector("[data-rows] :is(.active_if, .formula)") ?? addRow(table).querySelector("input")).focus();
  }
  if (target.matches("[data-remove]")) {
    const row = target.closest(".entry");
    (row.nextElementSibling?.querySelector("[data-remove]") ?? table.querySelector("[data-add]")).focus();
    row.remove();
    changed();
  }
});

// In a table, Enter moves down as in a spreadsheet, rather than sending a form that is half filled in.
form.addEventListener("keydown", (event) => {
  const row = event.target.closest(".entry");
  if (event.key !== "Enter" || event.isComposing || !row || !event.target.matches("input")) return;
  event.preventDefault();
  const below = row.nextElementSibling?.querySelector(`[name="${event.target.name}"]`);
  if (below) below.focus();
  else row.closest(".entries").querySelector("[data-add]")?.click();
});

paste.addEventListener("submit", async (event) => {
  event.preventDefault();
  const answer = await send(paste);
  if (!answer) return;
  const arrived = merge("variables", answer.variables);
  merge("importance", answer.importance);
  declareClasses();
  const pasted = `Pasted ${arrived.length} variable${arrived.length === 1 ? "" : "s"}.`;
  document.getElementById("pasted").textContent = [pasted, ...answer.notes].join(" ");
  paste.reset();
  paste.closest("dialog").close();
  showWhatApplies();
  const rows = [...rowsOf("variables").children];
  const marks = answer.marks.map((mark) => ({ ...mark, row: rows.indexOf(arrived[mark.row]) }));
  showFaults(form, marks);
  changed();
});

form.addEventListener("change", showWhatApplies);
showWhatApplies();
if ("asksObjective" in form.dataset) rowsOf("objectives").querySelector(".name").focus();
