/** The page of predictions, and the controls that act on all of it. */
import { formatCount } from "../charts/numbers.js";
import { byId, fill, h, pageData } from "../dom.js";
import { mountContours } from "./contours.js";
import { mountLimits } from "./limits.js";
import { mountSlices } from "./slices.js";
import { mountSolving } from "./solving.js";
import { ExploreState, MOST_OUTPUTS, complain } from "./state.js";
import { mountTolerances } from "./tolerances.js";

const state = new ExploreState(pageData());

function showChoices() {
  const { starts, outputs, results } = state.overview;
  const startText = ({ number, label }) =>
    number ? `${label || "Evaluation"}${label ? ": evaluation" : ""} ${number}` : label;
  fill(
    byId("start"),
    starts.map((start) => h("option", { value: start.number, selected: start === state.start }, startText(start))),
  );
  byId("range").value = state.isNear ? "near" : "";
  byId("reset").disabled = state.isAtStart;
  byId("update").hidden = true;
  byId("source").textContent = `from ${formatCount(results)} results`;
  const box = (name) => h("input", { type: "checkbox", value: name, checked: state.outputs.includes(name) });
  fill(
    byId("outputs").lastElementChild,
    outputs.map((name) => h("label", { class: "check" }, box(name), name)),
  );
  limitOutputs();
}

/** At least one output is shown, and no more than fit a screen. */
function limitOutputs() {
  for (const box of byId("outputs").querySelectorAll("input")) {
    box.disabled = box.checked ? state.outputs.length === 1 : state.outputs.length >= MOST_OUTPUTS;
  }
}

function onPress(id, work) {
  const button = byId(id);
  button?.addEventListener("click", async () => {
    button.disabled = true;
    await work().catch((error) => complain(error.message));
    button.disabled = false;
  });
}

function mountControls() {
  state.on("models", showChoices);
  state.on("point", () => (byId("reset").disabled = state.isAtStart));
  byId("start").addEventListener("change", ({ target }) => state.startFrom(Number(target.value)));
  byId("reset").addEventListener("click", () => state.startFrom(state.start.number));
  byId("range").addEventListener("change", ({ target }) => state.showNear(Boolean(target.value)));
  byId("outputs").addEventListener("change", () => {
    state.showOutputs([...byId("outputs").querySelectorAll(":checked")].map((box) => box.value));
    limitOutputs();
  });
  onPress("update", () => state.load());
  onPress("improve", async () =>
    state.setPoint(await state.ask("optimum", { at: state.point, held: [...state.held] })),
  );
}

async function open() {
  await state.load();
  if (!state.outputs.length || !state.free.length)
    throw new Error("It takes a numeric output, and a variable that is not fixed.");
  byId("slices").hidden = byId("pair").hidden = false;
  mountControls();
  mountSlices(byId("slices"), state);
  mountContours(byId("plane"), state);
  mountLimits(byId("limits"), state);
  mountTolerances(byId("tolerances"), state);
  mountSolving(state);
  state.emit("models");
}

open().catch((error) => (byId("waiting").textContent = error.message));
