/** Plays the settling of a frame. A change of energy, constant or minimizer takes the points on from where they are. */
import { formatCount, formatNumber } from "../charts/numbers.js";
import { h } from "../dom.js";
import { Unreachable, waitForServer } from "../requests.js";

const STEP_MS = 70;
const STEADY_MS = 120; // a slider is asked about once it has rested this long

export class Settling {
  #turn = 0;
  #timer;
  #energy = "";

  /** @param {HTMLElement} element `[data-settling]` of maps/view.html. @param {import("./view.js").MapView} view */
  constructor(element, view) {
    this.element = element;
    this.view = view;
    this.part = (name) => element.querySelector(`[data-${name}]`);
    this.part("restart").addEventListener("click", () => this.play(true));
    element.addEventListener("input", () => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.play(false), STEADY_MS);
    });
  }

  /** @param {boolean} afresh From a random start. */
  async play(afresh) {
    const { plot, feed, frame, controls } = this.view;
    const turn = this.stop();
    const body = {
      energy: controls.energy.value,
      minimizer: this.part("minimizer").value,
      constants: this.#constants(controls.energy.value, feed.choices.constants),
      start: afresh ? null : [...plot.points],
      seed: turn,
    };
    const token = this.element.querySelector("[name=csrfmiddlewaretoken]").value;
    const path = await feed.request(`${frame.generation}/settling/`, { body, token }).catch((error) => error);
    const say = (text) => (this.part("progress").textContent = text);
    if (turn !== this.#turn) return;
    if (path instanceof Unreachable) waitForServer().then(() => turn === this.#turn && this.play(afresh));
    if (path instanceof Error) return say(path.message);
    if (path.steps[0].length !== frame.points.length) return say("This generation has changed. Open Settle again.");
    for (const [k, points] of path.steps.entries()) {
      plot.moveTo(points, frame.ids, STEP_MS);
      say(`Energy ${formatNumber(path.energies[k], 6)}`);
      await new Promise((resume) => setTimeout(resume, STEP_MS));
      if (turn !== this.#turn) return;
    }
    const verdict = `trustworthiness ${path.trustworthiness.toFixed(3)}`;
    say(
      `Energy ${formatNumber(path.energies.at(-1), 6)} after ${formatCount(path.evaluations)} evaluations · ${verdict}`,
    );
  }

  stop() {
    clearTimeout(this.#timer);
    return ++this.#turn;
  }

  /** The sliders' values; a new energy gets sliders of its own. */
  #constants(energy, known) {
    const holder = this.part("constants");
    if (energy !== this.#energy) holder.replaceChildren(...Object.entries(known[energy]).map(slider));
    this.#energy = energy;
    return Object.fromEntries([...holder.querySelectorAll("output")].map(({ name, value }) => [name, Number(value)]));
  }
}

/** On a logarithmic scale. */
function slider([name, { default: usual, lowest, highest, meaning }]) {
  const [min, max] = [lowest, highest].map(Math.log10);
  const input = h("input", { type: "range", min, max, step: 0.02, value: Math.log10(usual), "aria-label": name });
  const output = h("output", { name }, usual);
  input.addEventListener("input", () => {
    const value = Number((10 ** input.value).toPrecision(2));
    input.ariaValueText = output.value = Math.max(
      lowest,
      Math.min(name === "neighbours" ? Math.round(value) : value, highest),
    );
  });
  return h("label", { class: "map-slider", title: meaning }, name, input, output);
}
