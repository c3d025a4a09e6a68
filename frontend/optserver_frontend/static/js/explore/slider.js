/** The controls of one variable, above its slices. */
import { withUnit } from "../charts/numbers.js";
import { h, refill } from "../dom.js";
import { isChoice, scaleOf, snap, spacingOf, valueText } from "./values.js";

const POSITIONS = 200;
const RED = "var(--series-6)";
const GREY = "var(--muted)";
const CLEAR = "var(--line)";

/** Where along a slice something is above 0, as stops of a gradient. Borders lie between its designs. */
function listStops(places, excesses, colour, otherwise) {
  const stops = [`${excesses[0] > 0 ? colour : otherwise} 0`];
  for (let k = 1; k < places.length; k++) {
    const [before, after] = [excesses[k - 1], excesses[k]];
    if (before > 0 === after > 0) continue;
    const border = places[k - 1] + ((places[k] - places[k - 1]) * before) / (before - after);
    stops.push(`${before > 0 ? colour : otherwise} ${border}%`, `${after > 0 ? colour : otherwise} 0`);
  }
  return `linear-gradient(to right, ${stops}, ${excesses.at(-1) > 0 ? colour : otherwise} 100%)`;
}

export class Slider {
  /** @type {number[]} Those of its slice, whose ends are the slider's. */
  values;
  #shown = NaN;

  /** @param {import("./state.js").ExploreState} state */
  constructor(state, variable) {
    const { column, name } = variable;
    this.state = state;
    this.variable = variable;
    this.values = isChoice(variable) ? [0, variable.choices.length - 1] : [variable.lower, variable.upper];
    const id = `variable-${column}`;
    const options = variable.choices.map((choice, k) => h("option", { value: k }, String(choice)));
    const limits = { min: variable.lower, max: variable.upper, step: spacingOf(variable) || "any" };
    this.field = isChoice(variable) ? h("select", { id }, options) : h("input", { id, type: "number", ...limits });
    this.range = h("input", { type: "range", "aria-label": `Slider of ${name}` });
    this.strip = h("div", { class: "strip" });
    const label = h(
      "label",
      { for: id, title: withUnit(variable) },
      name,
      " ",
      h("span", { class: "muted" }, variable.unit),
    );
    const canHold = !isChoice(variable) && document.getElementById("improve");
    const heading = h("div", { class: "slider-name" }, label);
    this.ends = [h("span"), h("span")];
    const foot = h("div", { class: "ends" }, this.ends[0], canHold && this.#makeHoldButton(), this.ends[1]);
    this.element = h("div", { class: "slider" }, heading, this.field, this.range, this.strip, foot);
    this.field.addEventListener("change", () => this.#takeField());
    this.range.addEventListener("input", () => this.#takeRange());
    this.showValue();
  }

  /** Writing to a control costs a layout, so only a value that has changed is written. */
  followPoint() {
    if (this.state.point[this.variable.column] !== this.#shown) this.showValue();
  }

  showValue() {
    const { range, values, variable } = this;
    const number = this.state.point[variable.column];
    const [min, max, step] = this.#isByStep ? [values[0], values.at(-1), spacingOf(variable)] : [0, POSITIONS, 1];
    Object.assign(range, { min, max, step });
    range.value = this.#isByStep ? number : this.#scale.pixel(number);
    range.setAttribute("aria-valuetext", valueText(variable, number));
    this.field.value = this.#shown = number;
    refill(this.ends[0], valueText(variable, values[0], 3));
    refill(this.ends[1], valueText(variable, values.at(-1), 3));
  }

  /** @param {{values: number[], excesses: number[], failure: number[] | null, isInactive: boolean}} slice */
  showSlice({ values, excesses, failure, isInactive }) {
    const haveEndsMoved = values[0] !== this.values[0] || values.at(-1) !== this.values.at(-1);
    this.values = values;
    if (haveEndsMoved) this.showValue();
    const scale = scaleOf(this.variable, values).between(0, 100);
    const places = values.map((value) => scale.pixel(value));
    const failing =
      failure &&
      listStops(
        places,
        failure.map((chance) => chance - 0.5),
        GREY,
        "transparent",
      );
    this.strip.style.background = [failing, listStops(places, excesses, RED, CLEAR)].filter(Boolean).join(", ");
    if (isInactive === this.field.disabled) return;
    this.element.classList.toggle("is-inactive", isInactive);
    this.element.title = isInactive ? `Active only if ${this.variable.active_if}` : "";
    this.field.disabled = this.range.disabled = isInactive;
  }

  get #isByStep() {
    return spacingOf(this.variable) > 0 && !this.variable.log;
  }

  get #scale() {
    return scaleOf(this.variable, this.values).between(0, POSITIONS);
  }

  #takeRange() {
    const position = Number(this.range.value);
    const number = this.#isByStep ? position : this.#scale.value(position);
    this.state.move({ [this.variable.column]: snap(this.variable, number, this.values) });
  }

  #takeField() {
    if (this.field.value === "") this.showValue();
    else if (this.field.reportValidity()) this.state.move({ [this.variable.column]: Number(this.field.value) });
  }

  #makeHoldButton() {
    const { column, name } = this.variable;
    const words = { title: "Keep it as it is when the best design is looked for", "aria-label": `Hold ${name}` };
    const button = h(
      "button",
      { class: "button quiet small", type: "button", "aria-pressed": "false", ...words },
      "hold",
    );
    button.addEventListener("click", () => {
      if (!this.state.held.delete(column)) this.state.held.add(column);
      button.setAttribute("aria-pressed", `${this.state.held.has(column)}`);
    });
    return button;
  }
}
