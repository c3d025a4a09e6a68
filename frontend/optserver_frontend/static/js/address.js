/** The view as the page's address, so that a link, a reload and Back all show what the address says. */

const WRITE_DELAY_MS = 120; // browsers refuse more than a few changes of address a second, and a brush makes many

/** @type {Map<string, string[]>} */
const unwritten = new Map();
let timer;

function flush() {
  clearTimeout(timer);
  if (!unwritten.size) return;
  const url = new URL(location.href);
  for (const [key, values] of unwritten) {
    url.searchParams.delete(key);
    for (const value of values) url.searchParams.append(key, value);
  }
  unwritten.clear();
  url.search = url.search.replaceAll("%2C", ",").replaceAll("%3A", ":");
  history.replaceState(history.state, "", url);
}

addEventListener("click", flush); // before a link is followed, so that Back finds the view as it was left
addEventListener("popstate", () => unwritten.clear());

/** @param {string} key @param {string[]} values Empty ones are left out, and with none the key is too. */
export function writeAddress(key, ...values) {
  unwritten.set(key, values.filter(Boolean));
  clearTimeout(timer);
  timer = setTimeout(flush, WRITE_DELAY_MS);
}

/** @param {(query: URLSearchParams) => void} show Called now, and after Back or Forward within the page. */
export function followAddress(show) {
  const read = () => show(new URLSearchParams(location.search));
  addEventListener("popstate", read);
  read();
}

/**
 * Keeps a menu, a checkbox or a slider in the address whenever it is not as it began.
 * When the address changes it, it sends "change", as if the user had.
 * @param {any} control @param {string} key
 */
export function keepInAddress(control, key) {
  const isMenu = control instanceof HTMLSelectElement;
  const isBox = control.type === "checkbox";
  const usualIndex = Math.max(control.selectedIndex, 0);
  const usualTick = control.defaultChecked ? "yes" : "no";
  const usual = () => (isMenu ? control.options[usualIndex]?.value : isBox ? usualTick : control.defaultValue);
  const current = () => (isBox ? (control.checked ? "yes" : "no") : control.value);
  if (isBox && current() !== usual()) {
    writeAddress(key, current()); // it was clicked while the page was still loading
    flush();
  }
  followAddress((query) => {
    const [before, wanted] = [current(), query.get(key) ?? usual()];
    if (isBox) control.checked = wanted === "yes";
    else control.value = wanted;
    if (isMenu && control.selectedIndex < 0) control.selectedIndex = usualIndex;
    if (current() !== before) control.dispatchEvent(new Event("change"));
  });
  control.addEventListener("change", () => writeAddress(key, current() === usual() ? "" : current()));
}
