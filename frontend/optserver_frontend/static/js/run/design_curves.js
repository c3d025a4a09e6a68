/** The curves of some of a run's evaluations, fetched as they are wanted. */
import { getJson } from "../requests.js";
import { Curves } from "./curves.js";
import { hasBaselineResult } from "./designs.js";
import { OK } from "./store.js";

const KEPT_OUTPUTS = 64;
const outputs = new Map();

/** The curves and other outputs of an evaluation that succeeded. */
function outputsOf(store, number) {
  const key = store.version(number);
  if (!outputs.has(key)) {
    outputs.set(key, getJson(store.evaluationUrl(number, "outputs")));
    outputs.get(key).catch(() => outputs.delete(key));
    if (outputs.size > KEPT_OUTPUTS) outputs.delete(outputs.keys().next().value);
  }
  return outputs.get(key);
}

/** @returns {(wanted: {number: number, colour: string}[]) => void} Shows these, over the baseline's. */
export function designCurves(element, store) {
  const curves = new Curves(element, store);
  let [wanted, shown, busy] = [[], "", false];

  // One request at a time: a run that improves faster than its curves load skips to the latest.
  async function catchUp() {
    const key = JSON.stringify([store.baseline, wanted.map(({ number, colour }) => [store.version(number), colour])]);
    if (busy || key === shown) return;
    busy = true;
    const load = async ({ number, colour }) => ({
      label: number === store.baseline ? "Baseline" : `Evaluation ${number}`,
      colour,
      curves: (await outputsOf(store, number)).curves,
    });
    const designs = await Promise.all(wanted.map(load)).catch(() => null);
    curves.show(designs ?? []); // never another design's curves under this one's name
    [busy, shown] = [false, designs ? key : ""];
    if (designs) catchUp();
  }

  store.on("connection", catchUp);
  return (designs) => {
    const own = designs.filter(({ number }) => store.rows.status[number - 1] === OK);
    const behind = own.length && hasBaselineResult(store) && !own.some(({ number }) => number === store.baseline);
    wanted = [...(behind ? [{ number: store.baseline, colour: "faint" }] : []), ...own];
    catchUp();
  };
}
