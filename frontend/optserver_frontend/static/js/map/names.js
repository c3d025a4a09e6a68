/** The names of a map's members, beside their points. */
import { colours, fitted } from "../charts/surface.js";

const MOST_NAMED = 150; // points in view; past that, names would hide the map, and zooming in brings them back
const WIDEST = 110;
const HEIGHT = 12;

/**
 * Leaves out a name that has no room on either side of its point.
 * @param {CanvasRenderingContext2D} context @param {import("./plot.js").Look} look
 * @param {Float32Array} pixels x, y, x, y, … @param {{width: number, height: number, radius: number}} room
 */
export function paintNames(context, { names, chosen, intensities }, pixels, { width, height, radius }) {
  const placeOf = (member) => ({ x: pixels[2 * member], y: pixels[2 * member + 1] });
  const isInView = ({ x, y }) => x >= 0 && x <= width && y >= 0 && y <= height;
  const inView = [...names.keys()].filter((member) => isInView(placeOf(member)));
  const named = inView.filter((member) => chosen[member]).slice(0, MOST_NAMED);
  if (inView.length <= MOST_NAMED) named.push(...inView.filter((member) => !chosen[member]));
  const taken = named.map(placeOf).map(({ x, y }) => ({ left: x - radius, right: x + radius, y }));
  Object.assign(context, { fillStyle: colours().text, textAlign: "left", textBaseline: "middle" });
  for (const member of named) {
    const { x, y } = placeOf(member);
    const name = fitted(context, names[member], WIDEST);
    const length = context.measureText(name).width;
    const overlaps = (left) =>
      taken.some((box) => Math.abs(box.y - y) < HEIGHT && left < box.right && box.left < left + length);
    const sides = [x + radius + 5, x - radius - 5 - length];
    const left = sides.find((side) => side >= 0 && side + length <= width && !overlaps(side));
    if (left === undefined) continue;
    taken.push({ left, right: left + length, y });
    context.globalAlpha = 0.3 + 0.6 * (intensities?.[member] ?? 1);
    context.fillText(name, left, y);
  }
  context.globalAlpha = 1;
}
