/** The selection and the filters as the page's address: `?select=3,17&only=feasible&range=mass:10:25`. */
import { followAddress, writeAddress } from "../address.js";

/** @type {import("./store.js").Filters["only"][]} */
const KINDS = ["front", "feasible", "infeasible", "failed", "pruned", "shortlist"];

/** @param {import("./store.js").Store} store */
export function keepChoicesInAddress(store) {
  followAddress((query) => {
    const numbers = (query.get("select") ?? "").split(",").map(Number);
    store.select(numbers.filter((number) => Number.isInteger(number) && number > 0));
    store.filter({ only: KINDS.find((kind) => kind === query.get("only")) ?? "", ranges: readRanges(query, store) });
  });
  store.on("selection", () => writeAddress("select", store.selection.join(",")));
  store.on("filters", () => {
    const text = ([name, ends]) => [name, ...ends.map((end) => (Number.isFinite(end) ? end : ""))].join(":");
    writeAddress("only", store.filters.only);
    writeAddress("range", ...[...store.filters.ranges].map(text));
  });
}

/** @param {URLSearchParams} query @param {import("./store.js").Store} store */
function readRanges(query, store) {
  const ranges = new Map();
  for (const range of query.getAll("range")) {
    const [, name, low, high] = range.match(/^(.*):([^:]*):([^:]*)$/) ?? [];
    const bounds = [low ? Number(low) : -Infinity, high ? Number(high) : Infinity];
    if (store.column(name) && !bounds.some(Number.isNaN)) ranges.set(name, bounds);
  }
  return ranges;
}
