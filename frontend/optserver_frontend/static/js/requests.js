/** Asking the server. */

export class Refused extends Error {}
export class Unreachable extends Error {}

const PROBE_MS = 2000;
let probing = null;

/** Waits until the server answers again, so that a page can take back its word that it cannot be reached. */
export function waitForServer() {
  const probe = async () => {
    do await new Promise((resume) => setTimeout(resume, PROBE_MS));
    while (!(await fetch("/healthz").catch(() => null))?.ok);
    probing = null;
  };
  return (probing ??= probe());
}

let key = "";
let isKeySpent = true;

/**
 * Posts a form's fields, for an action that must not happen twice; see web/send_once.py.
 * The second click of a double click keeps the first one's key, and so does a new try after no answer came.
 * @param {string} url
 * @param {{body: FormData | URLSearchParams, headers: Record<string, string>}} options
 */
export async function postOnce(url, { body, headers }) {
  const isDoubleClick = document.documentElement.hasAttribute("data-just-sent");
  if (!key || (isKeySpent && !isDoubleClick)) key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  isKeySpent = false;
  dispatchEvent(new Event("posting"));
  const response = await fetch(url, { method: "POST", body, headers: { ...headers, "Idempotency-Key": key } });
  isKeySpent = response.status < 500;
  return response;
}

/**
 * The answer, if it is one. Throws `Refused` when the visitor may not have it, and otherwise an Error that says why.
 * @param {string} url
 * @param {object} options
 * @param {(url: string, options: any) => Promise<Response>} send `postOnce` for whatever changes something
 */
export async function request(url, options = {}, send = fetch) {
  const response = await send(url, options).catch(() => {
    throw new Unreachable("The server cannot be reached.");
  });
  if (response.redirected || [403, 404].includes(response.status)) {
    throw new Refused("You no longer have access to this, or your login has ended. Reload the page.");
  }
  if (response.ok) return response;
  if ([502, 504].includes(response.status)) throw new Unreachable("The server cannot be reached."); // says its proxy
  const said = await response.json().catch(() => ({}));
  throw new Error(said.error ?? said.faults?.[0].message ?? `The server answered with error ${response.status}.`);
}

export const getJson = async (url) => (await request(url)).json();
