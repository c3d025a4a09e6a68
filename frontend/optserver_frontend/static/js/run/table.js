/** The table of evaluations. Only the rows in view exist, so it is as quick with 100,000 as with ten. */
import { followAddress, writeAddress } from "../address.js";
import { formatDuration, withUnit } from "../charts/numbers.js";
import { paced } from "../charts/pacing.js";
import { fill, h, part, refill } from "../dom.js";
import { standingBadge, violates } from "./designs.js";
import { estimateText } from "./noise.js";
import { valueText } from "./points.js";
import { ORIGINS, SEARCH } from "./store.js";

const ROW_HEIGHT = 30; // as css/run.css sets it
const ROWS_DRAWN = 28;
const ROWS_ABOVE = 6;
const MOST_COLUMNS = 80;

/**
 * @typedef {object} Heading
 * @property {string} name In the address. Those that every run has start with an underscore.
 * @property {string} title
 * @property {(row: number) => number} key To sort by.
 * @property {(row: number) => Element} cell
 * @property {boolean} [numeric]
 */

function noisyObjectives(store) {
  const [number] = store.noise.estimates.keys();
  return store.objectives.filter((objective) => store.estimate(objective, number));
}

/** @returns {Heading[]} */
function headings(store) {
  const number = (content, bad) =>
    h("td", { class: bad ? "num bad" : "num", title: bad ? "Violates its constraint" : content }, content);
  const ofColumn = (column) => ({
    name: column.name,
    title: withUnit(column),
    numeric: true,
    key: (row) => column.values[row],
    cell: (row) => number(valueText(column, column.values[row]), violates(store, column, row + 1)),
  });
  const ofEstimate = (column) => ({
    name: `_estimate.${column.name}`,
    title: `${column.name}, estimate`,
    numeric: true,
    key: (row) => store.estimate(column, row + 1)?.mean ?? NaN,
    cell: (row) => number(store.estimate(column, row + 1) ? estimateText(store.estimate(column, row + 1)) : "–"),
  });
  const noisy = noisyObjectives(store);
  const remark = (row) =>
    store.rows.reason[row] ||
    (store.noise.repeats.has(row + 1) && `repeats ${store.noise.repeats.get(row + 1)}`) ||
    (store.rows.origin[row] === SEARCH ? "" : ORIGINS[store.rows.origin[row]]);
  const shown = store.columns.slice(0, MOST_COLUMNS);
  const level = {
    name: "_fidelity",
    title: "Fidelity",
    key: (row) => store.rows.fidelity[row],
    cell: (row) => h("td", {}, store.level(row + 1)),
  };
  const link = (row) => h("a", { href: store.evaluationUrl(row + 1) }, `${row + 1}`);
  return [
    {
      name: "_evaluation",
      title: "Evaluation",
      key: (row) => row,
      cell: (row) => h("th", { scope: "row" }, link(row), store.shortlist.has(row + 1) && " ★"),
    },
    {
      name: "_status",
      title: "Status",
      key: (row) =>
        store.front.has(row + 1)
          ? -2
          : store.rows.feasible[row] && !store.rows.fidelity[row]
            ? -1
            : store.rows.status[row],
      cell: (row) =>
        h("td", { class: "reason", title: remark(row) }, standingBadge(store, row + 1, false), ` ${remark(row)}`),
    },
    ...(store.run.fidelities.length ? [level] : []),
    ...shown.flatMap((column) => [...(noisy.includes(column) ? [ofEstimate(column)] : []), ofColumn(column)]),
    {
      name: "_generation",
      title: "Generation",
      numeric: true,
      key: (row) => store.rows.generation[row],
      cell: (row) => number(store.rows.generation[row]),
    },
    {
      name: "_time",
      title: "Time",
      numeric: true,
      key: (row) => store.rows.seconds[row],
      cell: (row) => number(formatDuration(store.rows.seconds[row])),
    },
  ];
}

/** The rows that pass the filters, in order; those without a value come last either way. */
function ordered(store, key, direction) {
  const { passing } = store;
  const [valued, empty, keys] = [[], [], new Float64Array(store.count)];
  for (let row = 0; row < store.count; row++) {
    if (passing[row]) (Number.isNaN((keys[row] = direction * key(row))) ? empty : valued).push(row);
  }
  return valued.sort((a, b) => keys[a] - keys[b]).concat(empty);
}

export function mountTable(card, store) {
  const [frame, head, body, empty] = [".scroll", "thead", "tbody", ".empty"].map((selector) =>
    card.querySelector(selector),
  );
  let columns = headings(store);
  const [above, below] = [0, 1].map(() =>
    body.appendChild(h("tr", { class: "spacer", "aria-hidden": "true" }, h("td"))),
  );
  const drawn = new Map();
  let [sortedBy, direction, order] = [columns[0], -1, null];

  function drawRow(row, place) {
    if (!drawn.has(row)) {
      const box = h("input", {
        type: "checkbox",
        "aria-label": `Select evaluation ${row + 1}`,
        onchange: () => store.toggle(row + 1),
      });
      drawn.set(row, { line: h("tr", {}, h("td", { class: "shrink" }, box)), box });
    }
    const { line, box } = drawn.get(row);
    line.ariaSelected = box.checked = store.selection.includes(row + 1);
    line.ariaRowIndex = place + 2;
    refill(
      line,
      line.firstChild,
      columns.map((column) => column.cell(row)),
    );
    return line;
  }

  const ask = paced(card, () => {
    order ??= ordered(store, sortedBy.key, direction);
    const first = Math.max(
      Math.min(Math.floor(frame.scrollTop / ROW_HEIGHT) - ROWS_ABOVE, order.length - ROWS_DRAWN),
      0,
    );
    const rows = order.slice(first, first + ROWS_DRAWN);
    for (const [row, { line }] of drawn) {
      if (rows.includes(row)) continue;
      line.remove();
      drawn.delete(row);
    }
    let before = above;
    for (const line of rows.map((row, k) => drawRow(row, first + k))) {
      if (before.nextSibling !== line) before.after(line); // moving a row would cost it the focus
      before = line;
    }
    above.style.height = `${first * ROW_HEIGHT}px`;
    below.style.height = `${(order.length - first - rows.length) * ROW_HEIGHT}px`;
    frame.firstElementChild.ariaRowCount = order.length + 1;
    empty.hidden = order.length > 0;
    empty.textContent = store.isFiltered ? "No evaluation passes the filters." : "No evaluation yet.";
  });

  function reorder() {
    order = null;
    ask();
  }

  /** @param {Heading} column @param {number} way 1 is ascending, and −1 descending. */
  function sortBy(column, way) {
    if (column !== sortedBy || way !== direction) frame.scrollTop = 0;
    [sortedBy, direction] = [column, way];
    for (const [k, cell] of head.querySelectorAll("[scope=col]").entries()) {
      cell.ariaSort = columns[k] === column ? (way > 0 ? "ascending" : "descending") : null;
    }
    reorder();
  }

  const heading = (column) => {
    const onclick = () => {
      sortBy(column, column === sortedBy ? -direction : 1);
      writeAddress("sort", `${column.name}:${direction > 0 ? "up" : "down"}`);
    };
    const button = h("button", { type: "button", onclick }, column.title);
    return h("th", { class: column.numeric && "num", scope: "col" }, button);
  };
  const remark = part(card, "remark").appendChild(new Text());
  function drawHead() {
    fill(head, h("tr", {}, h("th", {}, h("span", { class: "visually-hidden" }, "Selected")), columns.map(heading)));
    const shown = store.columns.slice(0, MOST_COLUMNS);
    const all = new Set([...store.variables, ...store.columns].map(({ name }) => name));
    remark.data = all.size > shown.length ? `. ${all.size - shown.length} more columns are in the export.` : "";
  }
  drawHead();
  store.on("columns evaluations", () => {
    const [before, now] = [columns, headings(store)];
    if (now.length === before.length && now.every(({ name }, k) => name === before[k].name)) return;
    columns = now;
    drawHead();
    sortedBy = columns.find(({ name }) => name === sortedBy.name) ?? columns[0];
    sortBy(sortedBy, direction);
  });
  frame.addEventListener("scroll", ask, { passive: true });
  body.addEventListener("click", (event) => {
    const [row] = [...drawn].find(([, { line }]) => line.contains(event.target)) ?? [];
    if (row !== undefined && !event.target.closest("a, input, .shrink") && getSelection().isCollapsed)
      store.pick(row + 1, event);
  });
  store.on("evaluations filters", reorder);
  store.on("selection shortlist", ask);
  followAddress((query) => {
    const [, name, way] = query.get("sort")?.match(/^(.*):(up|down)$/) ?? [];
    const column = columns.find((one) => one.name === name);
    sortBy(column ?? columns[0], column && way === "up" ? 1 : -1);
  });
}
