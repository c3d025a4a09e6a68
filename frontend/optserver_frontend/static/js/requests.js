/** Asking the server. */

export class Refused extends Error {}

/** The answer, if it is one. Throws `Refused` when the visitor may not have it, and otherwise an Error that says why. */
export async function request(url, options = {}) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.redirected || [403, 404].includes(response.status)) {
    throw new Refused("You no longer have access to this, or your login has ended. Reload the page.");
  }
  if (response.ok) return response;
  const said = await response.json().catch(() => ({}));
  throw new Error(said.error ?? `The server answered with error ${response.status}.`);
}

export const getJson = async (url) => (await request(url)).json();
