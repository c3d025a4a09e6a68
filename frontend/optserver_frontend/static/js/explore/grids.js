/** Values on a square grid over the unit square, row by row from the bottom. A missing one is null. */

export function interpolate(field, u, v) {
  const side = Math.sqrt(field.length);
  const x = u * (side - 1);
  const y = v * (side - 1);
  const column = Math.min(Math.floor(x), side - 2);
  const row = Math.min(Math.floor(y), side - 2);
  const at = row * side + column;
  const below = field[at] + (x - column) * (field[at + 1] - field[at]);
  const above = field[at + side] + (x - column) * (field[at + side + 1] - field[at + side]);
  return below + (y - row) * (above - below);
}

/** @returns {number[][][]} The segments along which the values cross a level, by marching squares. */
export function traceLevel(field, level) {
  const side = Math.sqrt(field.length);
  const segments = [];
  for (let row = 0; row < side - 1; row++) {
    for (let column = 0; column < side - 1; column++) {
      const [columns, rows] = [
        [column, column + 1, column + 1, column],
        [row, row, row + 1, row + 1],
      ];
      const values = columns.map((each, k) => field[rows[k] * side + each]);
      const crossings = [];
      for (let k = 0; k < 4 && !values.includes(null); k++) {
        const next = (k + 1) % 4;
        if (values[k] > level === values[next] > level) continue;
        const share = (level - values[k]) / (values[next] - values[k]);
        crossings.push([columns, rows].map((ends) => (ends[k] + share * (ends[next] - ends[k])) / (side - 1)));
      }
      for (let k = 0; k < crossings.length; k += 2) segments.push(crossings.slice(k, k + 2));
    }
  }
  return segments;
}
