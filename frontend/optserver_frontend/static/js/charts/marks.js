/**
 * How each type of series is drawn.
 *
 * @typedef {object} Series
 * @property {"points" | "line" | "steps" | "band" | "bars"} type
 * @property {ArrayLike<number>} x
 * @property {ArrayLike<number>} y NaN leaves a gap.
 * @property {ArrayLike<number>} [low] Where a band or a bar starts.
 * @property {string} colour A name from `colours()`.
 * @property {string} [label] In the legend.
 * @property {"dot" | "ring" | "cross" | "diamond"} [shape] Of points.
 * @property {number} [size] A point's radius or a line's width, in pixels; a bar's width, along x.
 * @property {number} [alpha]
 * @property {boolean} [dashed]
 * @property {boolean} [filled] A line that encloses a shape.
 * @property {"bottom"} [pinned] Points with no y, drawn along the edge.
 * @property {boolean} [guide] Neither sets the axes' range nor answers the pointer.
 * @property {ArrayLike<*>} [ids] Handed to `onPick`.
 * @property {(index: number) => string[]} [describe] A tooltip, in place of the coordinates.
 *
 * @typedef {object} Placed A series' coordinates in pixels.
 * @property {ArrayLike<number>} xs
 * @property {ArrayLike<number>} ys
 * @property {ArrayLike<number>} [lows]
 * @property {number} [unit] The pixels that one unit of x takes.
 * @property {number} [width] Of the canvas, as is the height.
 * @property {number} [height]
 */

const MANY = 2500; // past this, points are small squares, which draw several times faster than circles

/** Adds one marker to the current path. */
export function marker(context, shape, x, y, radius) {
  if (shape === "cross") {
    for (const side of [-radius, radius]) {
      context.moveTo(x - radius, y - side);
      context.lineTo(x + radius, y + side);
    }
  } else if (shape === "diamond") {
    context.moveTo(x, y - radius);
    context.lineTo(x + radius, y);
    context.lineTo(x, y + radius);
    context.lineTo(x - radius, y);
    context.closePath();
  } else {
    context.moveTo(x + radius, y);
    context.arc(x, y, radius, 0, 2 * Math.PI);
  }
}

function points(context, { shape = "dot", size = 3 }, { xs, ys, width, height }) {
  // Of points on the same spot only the first is drawn, so the work is bounded by the canvas and not by the run.
  const many = xs.length > MANY;
  const cell = many ? 2 : 1;
  const across = Math.ceil(width / cell);
  const taken = new Uint8Array(xs.length > 200 ? across * Math.ceil(height / cell) : 0);
  context.lineWidth = 1.4;
  for (let i = 0; i < xs.length; i++) {
    const [x, y] = [xs[i], ys[i]];
    if (!(x >= 0 && x < width && y >= 0 && y < height)) continue;
    const spot = Math.floor(y / cell) * across + Math.floor(x / cell);
    if (taken[spot]) continue;
    if (taken.length) taken[spot] = 1;
    if (many) context.fillRect(x - 1, y - 1, 2.5, 2.5);
    else {
      context.beginPath();
      marker(context, shape, x, y, size);
      if (shape === "ring" || shape === "cross") context.stroke();
      else context.fill();
    }
  }
}

function trace(context, xs, ys, stepped) {
  let joined = false;
  for (let i = 0; i < xs.length; i++) {
    const drawable = Number.isFinite(xs[i]) && Number.isFinite(ys[i]);
    if (drawable && joined && stepped) context.lineTo(xs[i], ys[i - 1]);
    if (drawable) context[joined ? "lineTo" : "moveTo"](xs[i], ys[i]);
    joined = drawable;
  }
}

function line(context, { type, size = 1.8, dashed, filled }, { xs, ys }) {
  Object.assign(context, { lineWidth: size, lineJoin: "round" });
  context.setLineDash(dashed ? [5, 4] : []);
  context.beginPath();
  trace(context, xs, ys, type === "steps");
  context.stroke();
  context.globalAlpha *= 0.12;
  if (filled) context.fill();
}

function band(context, series, { xs, ys, lows }) {
  const kept = [...xs.keys()].filter((i) => Number.isFinite(xs[i] + ys[i] + lows[i]));
  context.beginPath();
  for (const i of kept) context.lineTo(xs[i], ys[i]);
  for (const i of kept.reverse()) context.lineTo(xs[i], lows[i]);
  context.globalAlpha = series.alpha ?? 0.16;
  context.fill();
}

function bars(context, series, { xs, ys, lows, unit }) {
  const room = unit * (series.size ?? 1);
  const width = room > 4 ? Math.min(room * 0.8, 36) : room + 0.3;
  for (let i = 0; i < xs.length; i++) context.fillRect(xs[i] - width / 2, ys[i], width, lows[i] - ys[i]);
}

/** @type {Record<Series["type"], (context: CanvasRenderingContext2D, series: any, placed: any) => void>} */
const PAINTERS = { points, line, steps: line, band, bars };

/** @param {CanvasRenderingContext2D} context @param {Partial<Series>} series @param {Placed} placed @param {string} colour */
export function paintSeries(context, series, placed, colour) {
  context.save();
  context.fillStyle = context.strokeStyle = colour;
  context.globalAlpha = series.alpha ?? 1;
  PAINTERS[series.type](context, series, placed);
  context.restore();
}

/** A series' sample in a legend, 14 pixels wide. */
export function paintKey(context, series, x, y, colour) {
  const size = { width: Infinity, height: Infinity };
  if (series.type === "points") {
    paintSeries(context, { ...series, size: Math.min(series.size ?? 3, 4) }, { xs: [x + 7], ys: [y], ...size }, colour);
  } else if (series.type === "line" || series.type === "steps") {
    paintSeries(context, series, { xs: [x, x + 14], ys: [y, y] }, colour);
  } else {
    paintSeries(
      context,
      { ...series, type: "bars", size: 1 },
      { xs: [x + 7], ys: [y - 4], lows: [y + 4], unit: 11 },
      colour,
    );
  }
}
