// Keeps a page current, or says that it is out of date. It dispatches "contentchange" on the document after an update.

import { patchElement } from "./patch.js";
import { fetchDocument, SignedOutError } from "./requests.js";

const REFRESH_INTERVAL_MS = 2000;
const STALE_AFTER_MS = 60000;

let isPointerDown = false;
addEventListener("pointerdown", () => (isPointerDown = true));
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (isPointerDown = false));

/** @param {Element} field */
function isEdited(field) {
  if (field instanceof HTMLSelectElement) {
    const defaultIndex = [...field.options].findIndex((option) => option.defaultSelected);
    return field.selectedIndex !== Math.max(0, defaultIndex);
  }
  const input = /** @type {HTMLInputElement} */ (field);
  if (input.matches("[type=checkbox], [type=radio]")) return input.checked !== input.defaultChecked;
  return input.value !== input.defaultValue;
}

// isInteracting reports whether an update would disturb a click, a text selection, a choice of rows or a form.
function isInteracting() {
  const fields = [...document.querySelectorAll("#content :is(input, textarea, select)")];
  const isBusy = document.querySelector("#content :is(form[aria-busy], select:focus)") !== null;
  return isPointerDown || isBusy || !getSelection()?.isCollapsed || fields.some(isEdited);
}

let updatedAt = Date.now();
// Each refresh and each change of the content increments this, so that a late response cannot replace newer content.
let latestUpdateId = 0;
document.addEventListener("contentchange", () => {
  latestUpdateId++;
  updatedAt = Date.now();
  showStaleBanner("");
});

/**
 * Shows cause in the banner for an outdated page. An empty cause hides the banner.
 * @param {string} cause
 */
function showStaleBanner(cause) {
  const time = new Date(updatedAt).toLocaleTimeString([], { hour12: false });
  const text = document.querySelector("#stale span");
  const message = cause && `${cause} It shows the state at ${time}.`;
  if (text && text.textContent !== message) text.textContent = message;
  document.querySelector("#stale")?.toggleAttribute("hidden", !cause);
}

/** Loads the page's content again, unless the user is interacting with it. */
export async function refreshContent() {
  const updateId = ++latestUpdateId;
  try {
    const newContent = (await fetchDocument(location.href)).querySelector("#content");
    if (updateId !== latestUpdateId) return;
    const oldContent = document.querySelector("#content");
    if (!newContent) throw new Error("the response has no content");
    if (!oldContent || isInteracting()) return;
    patchElement(oldContent, newContent);
    document.dispatchEvent(new Event("contentchange"));
  } catch (error) {
    if (updateId !== latestUpdateId) return;
    const isSignedOut = error instanceof SignedOutError;
    showStaleBanner(
      isSignedOut
        ? "This page is out of date: your session has ended."
        : "This page is out of date: the node is not responding.",
    );
  }
}

async function runAutoRefresh() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_INTERVAL_MS));
    if (document.hidden) continue;
    const isLive = document.querySelector("#content[data-auto-refresh]") !== null;
    if (isLive && !isInteracting()) {
      await refreshContent();
    } else if (Date.now() - updatedAt > STALE_AFTER_MS && document.querySelector(".freshness")) {
      showStaleBanner(
        isLive ? "This page does not refresh while you select or edit." : "This page may be out of date.",
      );
    }
  }
}
runAutoRefresh();
