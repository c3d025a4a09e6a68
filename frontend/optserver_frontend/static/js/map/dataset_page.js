/** The page of an uploaded table, or of an outside algorithm's populations, which it follows as they come. */
import { formatNumber } from "../charts/numbers.js";
import { byGroup, byNumber, bySpecies } from "./colouring.js";
import { MapView } from "./view.js";

const POLL_MS = 1000;
const FEW = 7; // distinct numbers in a column of labels that make it groups, not a scale
const SAMPLED_FRAMES = 40;

/** @import { Subject } from "./view.js" */

/** @implements {Subject} */
class DatasetSubject {
  noun = "point";
  #selection = [];

  get selection() {
    return this.#selection;
  }

  set selection(ids) {
    this.#selection = ids;
    view.restyle();
  }

  empty = () => "Waiting for the first population.";
  shapeOf = () => "dot";
  isHidden = () => false;
  urlOf = () => "";

  /** A column that only names the rows is no use as a colour. */
  colourings(frames) {
    const varies = ([, values]) =>
      values.some(Number.isFinite) || isNumeric(values) || new Set(values).size <= values.length / 2;
    const columns = frames
      .at(-1)
      .columns.filter(varies)
      .map(([name]) => [`column ${name}`, name]);
    const own = { species: "Species found", ...(frames.length > 1 && { generation: "Generation" }) };
    return { ...Object.fromEntries(columns), ...own };
  }

  colouring(key, frames, shown) {
    if (key === "species") return bySpecies(shown);
    if (key === "generation")
      return byNumber(
        "Generation",
        frames.map((frame) => frame.generation),
        (frame) => frame.generation,
      );
    const name = key.slice("column ".length);
    const column = (frame) => frame.columns.find(([heading]) => heading === name)?.[1] ?? [];
    const stride = Math.ceil(frames.length / SAMPLED_FRAMES);
    const all = frames.filter((_, k) => (frames.length - 1 - k) % stride === 0).flatMap(column);
    if (!all.some(Number.isFinite) && !isNumeric(all)) return byGroup(all, (frame, member) => column(frame)[member]);
    return byNumber(name, all.map(parseFloat), (frame, member) => parseFloat(column(frame)[member]));
  }

  describe(frame, member) {
    const text = (value) => (typeof value === "string" ? value : formatNumber(value));
    const title = frame.ids[member] ? `Member ${frame.ids[member]}` : `Row ${member + 1}`;
    return [title, ...frame.columns.slice(0, 8).map(([name, values]) => `${name}: ${text(values[member])}`)];
  }
}

/** Whether text from a file holds a scale of numbers. */
function isNumeric(values) {
  return values.every((value) => Number.isFinite(Number(value))) && new Set(values).size > FEW;
}

const view = new MapView(document.body, new DatasetSubject());
if (!("timeless" in view.root.dataset)) setInterval(() => view.feed.refresh(), POLL_MS);
