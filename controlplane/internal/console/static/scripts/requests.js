// Loads pages and fragments in the background. Every page also works without the scripts in this directory.

/** SignedOutError is thrown if the session has ended. */
export class SignedOutError extends Error {}

/**
 * Returns the parsed HTML of response.
 * @param {Response} response
 */
export async function parseDocument(response) {
  if (new URL(response.url).pathname === "/sign-in") throw new SignedOutError();
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/**
 * Returns the body with which a browser would post form.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [submitter]
 */
export function encodeForm(form, submitter) {
  return new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
}

const REQUEST_TIMEOUT_MS = 15000;

/**
 * Returns the parsed HTML at url. It throws if the node fails or does not respond.
 * @param {string} url
 * @param {RequestInit} [options]
 */
export async function fetchDocument(url, options) {
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  const response = await fetch(url, { signal, ...options, headers: { "Rondo-Refresh": "1" } });
  if (response.status >= 500) throw new Error(response.statusText);
  return parseDocument(response);
}
