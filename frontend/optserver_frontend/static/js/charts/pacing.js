/** Doing a panel's work only while it is in view, once a frame at most, and never for more than a share of the time. */

const REST = 3; // after the work, wait this many times as long as it took, so that a busy run leaves the page responsive
const AHEAD = "150px";

/**
 * @param {Element} element @param {() => void} work
 * @returns {(() => void) & {inView: boolean, wanted: boolean}} Asks for it. Clearing `wanted` takes that back.
 */
export function paced(element, work) {
  let [planned, restUntil] = [false, 0];
  const ask = Object.assign(plan, { inView: false, wanted: false });

  function perform() {
    const started = performance.now();
    planned = false;
    if (!ask.wanted) return;
    ask.wanted = false;
    work();
    restUntil = performance.now() + REST * (performance.now() - started);
  }

  function plan() {
    ask.wanted = true;
    if (planned || !ask.inView) return;
    planned = true;
    const rest = restUntil - performance.now();
    if (rest > 0) setTimeout(() => requestAnimationFrame(perform), rest);
    else requestAnimationFrame(perform);
  }

  function seen(entries) {
    ask.inView = entries.at(-1).isIntersecting;
    if (ask.wanted) ask();
  }

  new IntersectionObserver(seen, { rootMargin: AHEAD }).observe(element);
  return ask;
}

/** Waits until what has been drawn is on screen; in a hidden tab, until the tab is shown. */
export function painted() {
  return new Promise((shown) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(shown))));
}
