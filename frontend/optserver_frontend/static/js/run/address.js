/** The selection and the filters as the page's address: `?select=3,17&only=feasible&range=mass:10:25`. */

/** @type {import("./store.js").Filters["only"][]} */
const KINDS = ["front", "feasible", "infeasible", "failed", "shortlist"];
const WRITE_DELAY_MS = 120; // browsers refuse more than a few changes of address a second, and a brush makes many

/** @returns {{selection: number[], filters: import("./store.js").Filters}} */
export function readAddress(columns) {
  const query = new URLSearchParams(location.search);
  const numbers = (query.get("select") ?? "").split(",").map(Number);
  const ranges = new Map();
  for (const range of query.getAll("range")) {
    const [, name, low, high] = range.match(/^(.*):([^:]*):([^:]*)$/) ?? [];
    const bounds = [low ? Number(low) : -Infinity, high ? Number(high) : Infinity];
    if (columns.some((column) => column.name === name) && !bounds.some(Number.isNaN)) ranges.set(name, bounds);
  }
  return {
    selection: [...new Set(numbers.filter((number) => Number.isInteger(number) && number > 0))],
    filters: { only: KINDS.find((kind) => kind === query.get("only")) ?? "", ranges },
  };
}

let timer;

export function writeAddress({ selection, filters }) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    const url = new URL(location.href);
    const query = url.searchParams;
    for (const key of ["select", "only", "range"]) query.delete(key);
    if (selection.length) query.set("select", selection.join(","));
    if (filters.only) query.set("only", filters.only);
    for (const [name, bounds] of filters.ranges) {
      query.append("range", [name, ...bounds.map((bound) => (Number.isFinite(bound) ? bound : ""))].join(":"));
    }
    url.search = url.search.replaceAll("%2C", ",").replaceAll("%3A", ":");
    history.replaceState(history.state, "", url);
  }, WRITE_DELAY_MS);
}
