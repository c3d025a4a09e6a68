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
