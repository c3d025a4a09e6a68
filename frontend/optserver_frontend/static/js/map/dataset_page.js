/** The page of an uploaded table, or of an outside algorithm's populations, which it follows as they come. */
import { formatNumber } from "../charts/numbers.js";
import { byGroup, byNumber, byCluster } from "./colouring.js";
import { MapView } from "./view.js";

const POLL_MS = 1000;
const FEW = 7; // distinct numbers in a column of labels that make it groups, not a scale
const SAMPLED_FRAMES = 40;

/** @import { Subject } from "./view.js" */

/** @implements {Subject} */
class DatasetSubject {
  noun = "point";
  hasBudget = false;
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

  /** A member that was given no id goes by its place. */
  idsOf(frame) {
    return frame.ids.map((id, member) => id || `row ${member + 1} of ${frame.generation}`);
  }

  /** The first column of text in which most rows differ, such as a matrix's names. */
  namesOf(frame) {
    const isName = (value) => typeof value !== "number" && !(Number(value) % 1); // a fraction is a measurement
    const [, names = []] = frame.columns.find(([, values]) => values.every(isName) && isNaming(values)) ?? [];
    return names.map((name) => name ?? "");
  }

  /** A column that only names the rows is no use as a colour. */
  colourings(frames) {
    const varies = ([, values]) => values.some(Number.isFinite) || isNumeric(values) || !isNaming(values);
    const columns = frames
      .at(-1)
      .columns.filter(varies)
      .map(([name]) => [`column ${name}`, name]);
    const own = { clusters: "Clusters found", ...(frames.length > 1 && { generation: "Generation" }) };
    return { ...Object.fromEntries(columns), ...own };
  }

  colouring(key, frames, shown) {
    if (key === "clusters") return byCluster(shown);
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

const isNaming = (values) => new Set(values).size > values.length / 2;

/** Whether text from a file holds a scale of numbers. */
function isNumeric(values) {
  return values.every((value) => Number.isFinite(Number(value))) && new Set(values).size > FEW;
}

const view = new MapView(document.body, new DatasetSubject());
if (!("timeless" in view.root.dataset)) setInterval(() => view.feed.refresh(), POLL_MS);
