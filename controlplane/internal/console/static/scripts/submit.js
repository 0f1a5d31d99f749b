// Posts forms in the background, so that the form and its input remain if the node is down or the session has ended.

import { encodeForm, parseDocument, SignedOutError } from "./requests.js";

addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const button = event.submitter;
  const method = button?.getAttribute("formmethod") ?? form.getAttribute("method");
  if (event.defaultPrevented || method !== "post" || !form.closest("#content")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
  const body = encodeForm(form, button);
  try {
    const response = await fetch(url, { method: "POST", body, headers: { "Rondo-Script": "1" } });
    const target = response.headers.get("Rondo-Location");
    if (target) return location.assign(target); // the form stays busy until the next page has loaded
    await showResponse(response);
  } catch (error) {
    if (error instanceof SignedOutError)
      showError("Your session has ended. Sign in, then submit this form again.", true);
    else showError("The node did not respond, so the result is unknown. Submit again when it is back.");
  }
  form.ariaBusy = null;
});

// The browser can restore a page from its back/forward cache with a form that is still busy.
addEventListener("pageshow", (event) => event.persisted && location.reload());

/** @param {Response} response */
async function showResponse(response) {
  const page = await parseDocument(response);
  const main = page.querySelector("main");
  if (!main || response.headers.has("Rondo-Error-Page")) {
    const message = main ? main.querySelector("[role=alert]")?.textContent : page.body.textContent;
    return showError(message?.trim().slice(0, 1000) || `The request failed with the status ${response.status}.`);
  }
  document.title = page.title;
  document.querySelector("main")?.replaceWith(main);
  document.dispatchEvent(new Event("contentchange"));
  const invalidField = main.querySelector("[aria-invalid]");
  if (invalidField instanceof HTMLElement) invalidField.focus();
  else scrollTo(0, 0);
}

/**
 * @param {string} message
 * @param {boolean} [offersSignIn]
 */
function showError(message, offersSignIn) {
  for (const banner of document.querySelectorAll("main > .banner:not(#stale)")) banner.remove();
  const banner = Object.assign(document.createElement("p"), { className: "banner error", role: "alert" });
  banner.append(message);
  if (offersSignIn) {
    const link = { href: "/sign-in", target: "_blank", textContent: "Sign in in a new tab" };
    banner.append(" ", Object.assign(document.createElement("a"), link));
  }
  document.querySelector("#content")?.before(banner);
  banner.scrollIntoView({ block: "center" });
}
