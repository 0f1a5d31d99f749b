// Reloads the previews of a form while the user types.

import { encodeForm, fetchDocument } from "./requests.js";

const DEBOUNCE_MS = 150;
let latestRequestId = 0;

addEventListener("input", async (event) => {
  const { form } = /** @type {HTMLInputElement} */ (event.target);
  if (!form?.querySelector("[data-preview]")) return;
  const requestId = ++latestRequestId;
  await new Promise((resolve) => setTimeout(resolve, DEBOUNCE_MS));
  if (requestId !== latestRequestId) return;
  const body = encodeForm(form);
  body.set("preview", "");
  body.delete("nonce"); // a preview must not count as the form's submission
  const page = await fetchDocument(location.href, { method: "POST", body }).catch(() => null);
  if (requestId !== latestRequestId) return;
  for (const preview of form.querySelectorAll("[data-preview]")) {
    const updated = page?.querySelector(`[data-preview="${preview.getAttribute("data-preview")}"]`);
    preview.classList.toggle("unavailable", !updated);
    if (!updated) continue;
    const lastGraph = preview.querySelector(".preview-graph");
    if (lastGraph) updated.querySelector(".preview-graph.outdated")?.replaceChildren(...lastGraph.childNodes);
    preview.replaceChildren(...updated.childNodes);
  }
  document.dispatchEvent(new Event("previewchange"));
});
