/** Dragging and zooming on a canvas, by pointer, wheel and keyboard. */

const SLACK = 4; // pixels that a click may move
const STEP = 1.4;

/**
 * @param {import("../charts/surface.js").Surface} surface
 * @param {object} handlers
 * @param {(drag: {dx: number, dy: number, from?: number[], to?: number[], shift: boolean}) => void} handlers.drag
 * @param {() => void} [handlers.drop]
 * @param {(factor: number, x: number, y: number) => void} handlers.zoom A factor of 0 asks for the whole picture.
 */
export function listenForGestures(surface, { drag, drop, zoom }) {
  const { canvas, element } = surface;
  let held = null;
  let dragged = false;
  canvas.addEventListener("pointerdown", (event) => {
    const from = [event.offsetX, event.offsetY];
    [held, dragged] = [event.button ? null : { from, to: from, shift: event.shiftKey }, false];
  });
  canvas.addEventListener("pointermove", (event) => {
    const to = [event.offsetX, event.offsetY];
    if (!held || !event.buttons || (!dragged && Math.hypot(to[0] - held.to[0], to[1] - held.to[1]) < SLACK)) return;
    if (!dragged) canvas.setPointerCapture(event.pointerId);
    dragged = true;
    drag({ ...held, to, dx: to[0] - held.to[0], dy: to[1] - held.to[1] });
    held.to = to;
  });
  canvas.addEventListener("pointerup", () => {
    if (held && dragged) drop?.();
    held = null;
  });
  element.addEventListener("click", (event) => dragged && event.target === canvas && event.stopPropagation(), true);

  const wheel = (event) => {
    // Scrolling down the page must not be caught by the map. A pinch arrives as Ctrl and wheel.
    if (!event.ctrlKey && !event.metaKey && document.activeElement !== canvas) return;
    event.preventDefault();
    zoom(STEP ** -Math.max(-1, Math.min(event.deltaY / 60, 1)), event.offsetX, event.offsetY);
  };
  canvas.addEventListener("wheel", wheel, { passive: false });

  const press = (key) => {
    const factor = { "+": STEP, "=": STEP, "-": 1 / STEP, 0: 0 }[key];
    if (factor !== undefined) zoom(factor, surface.width / 2, surface.height / 2);
  };
  for (const button of element.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => press(button.dataset.zoom));
  }
  const keydown = (event) => {
    const way = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (!way || !event.shiftKey) return event.ctrlKey || event.metaKey || press(event.key);
    event.preventDefault();
    event.stopPropagation();
    drag({ dx: 30 * way[0], dy: 30 * way[1], shift: false });
  };
  element.addEventListener("keydown", keydown, true);
}
