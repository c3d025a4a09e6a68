/** Slower questions wait until the sliders rest and their card is in view, so that they never hold up a slice. */
import { paced } from "../charts/pacing.js";

const REST_MS = 150;

/** @param {Element} card @param {() => void} work @returns {() => void} Asks for it. */
export function whenSettled(card, work) {
  const ask = paced(card, work);
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(ask, REST_MS);
  };
}

/**
 * Dims an element from each change of the design until `work` has answered for the design as it then is.
 * @param {import("./state.js").ExploreState} state @param {Element} element @param {() => Promise<any>} work
 */
export function dimmedUntilAnswered(state, element, work) {
  const dim = (isDimmed) => element.setAttribute("aria-busy", `${isDimmed}`);
  state.on("point", () => dim(true));
  return async () => {
    const asked = state.point;
    dim(true);
    await work().finally(() => dim(state.point !== asked));
  };
}
