/** Fills each of the editor's dialogs from the run as it stands when the dialog opens. */
import { formatNumber, withUnit } from "../charts/numbers.js";
import { byId, fill, h, part } from "../dom.js";
import { featured } from "./designs.js";

function variableField(variable, value) {
  const name = `design.${variable.name}`;
  const { choices, lower, upper } = variable;
  const input = choices
    ? h(
        "select",
        { name },
        choices.map((choice, k) =>
          h("option", { value: JSON.stringify(choice), selected: k === value }, String(choice)),
        ),
      )
    : h("input", { name, value: String(value ?? ""), required: true, autocomplete: "off" });
  const bounds = !choices && h("span", { class: "hint" }, `${formatNumber(lower, 6)} to ${formatNumber(upper, 6)}`);
  return h("label", { class: "field" }, h("span", {}, withUnit(variable)), input, bounds);
}

export function mountDialogs(store) {
  const fillers = {
    "extend-dialog": (form) => {
      const { budget } = store.run.settings;
      Object.assign(form.elements.budget, { value: Math.min(2 * budget, store.mostEvaluations), min: budget + 1 });
    },
    "rules-dialog": (form) => {
      for (const input of form.querySelectorAll("input")) input.value = store.run.settings[input.name] ?? "";
    },
    "design-dialog": (form) => {
      const number = store.selected.at(-1) ?? featured(store);
      if (form.dataset.typed === String(number)) return; // what was typed outlasts a refusal
      const field = (variable) => variableField(variable, store.column(variable.name)?.values[number - 1]);
      fill(form.querySelector(".fields"), store.variables.map(field));
      form.oninput = () => (form.dataset.typed = number);
      form.onreset = () => delete form.dataset.typed;
      fill(
        part(form, "source"),
        number > 0 && `Starting from evaluation ${number}. `,
        "It costs one evaluation, and the algorithm learns from it. A budget that is used up grows by one.",
        store.run.state !== "running" && ` Only this design is solved: the run stays ${store.run.state}.`,
      );
    },
  };
  for (const [id, fillIn] of Object.entries(fillers)) {
    const form = byId(id).querySelector("form");
    document.querySelector(`[data-open="${id}"]`).addEventListener("click", () => {
      form.querySelector("[role=alert]").hidden = true;
      fillIn(form);
    });
  }
  document.addEventListener("steered", ({ detail }) => detail.action === "add-design" && store.select([detail.result]));
}
