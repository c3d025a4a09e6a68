/** Keeping a page that the server renders current, while it is in view. */
import { Refused, request } from "./requests.js";
import { localizeTimes } from "./times.js";

const REST = 10; // after a refresh, wait this many times as long as it took, so that a slow page spares the server
const LONGEST_REST_MS = 20_000;

/**
 * Fetches `url` again and again. If the visitor may no longer see it, the page reloads and says why.
 * A `#stale` notice shows while the server gives no answer.
 * @param {(fresh: Document) => void} show
 * @param {() => number} pause Milliseconds until the next time; 0 ends it.
 */
export async function poll(url, show, pause) {
  let took = 0;
  while (pause()) {
    await new Promise((resume) => setTimeout(resume, Math.max(pause(), Math.min(REST * took, LONGEST_REST_MS))));
    if (document.hidden) continue;
    const started = performance.now();
    const answer = await request(url)
      .then((response) => response.text())
      .catch((error) => error);
    if (answer instanceof Refused) return location.reload();
    document.getElementById("stale")?.toggleAttribute("hidden", !(answer instanceof Error));
    if (answer instanceof Error) continue;
    const fresh = new DOMParser().parseFromString(answer, "text/html");
    localizeTimes(fresh);
    show(fresh);
    took = performance.now() - started;
  }
}
