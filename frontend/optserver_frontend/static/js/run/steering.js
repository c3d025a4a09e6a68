/**
 * Sends what an editor asks for. A button or a form names its action in `data-steer`; a button may add
 * `data-evaluation` or `data-note`, and ask a `data-question` first. A "steered" event follows success.
 * A button with `data-waits` is disabled until this has loaded.
 */
import { Unreachable, postOnce, request, waitForServer } from "../requests.js";
import { dismissButton, notify } from "./notices.js";

/** @param {{urls: {run: string}, csrfToken: string}} page */
export function enableSteering({ urls, csrfToken }) {
  const busy = new WeakSet();
  for (const button of document.querySelectorAll("[data-waits]")) button.disabled = false;

  async function send(source, fields, complain) {
    if (busy.has(source)) return;
    busy.add(source);
    const action = source.dataset.steer;
    const options = { headers: { "X-CSRFToken": csrfToken }, body: new URLSearchParams(fields) };
    try {
      const { result, remark } = await (await request(`${urls.run}steer/${action}`, options, postOnce)).json();
      complain("");
      const close = dismissButton(() => notify("remark", ""));
      if (remark) notify("remark", remark, "warning", close);
      source.closest("dialog")?.close();
      source.reset?.();
      document.dispatchEvent(new CustomEvent("steered", { detail: { action, result } }));
    } catch (error) {
      complain(error.message);
      if (error instanceof Unreachable) waitForServer().then(() => complain(""));
    }
    busy.delete(source);
  }

  addEventListener("click", ({ target }) => {
    const button = target instanceof Element && target.closest("button[data-steer]");
    if (!button) return;
    const { steer, question, waits, ...fields } = button.dataset;
    button.closest("details.menu")?.removeAttribute("open");
    if (question && !confirm(question)) return;
    send(button, fields, (text) => {
      const close = dismissButton(() => notify("steer", ""));
      notify("steer", text, "error", close);
      if (text) close.focus();
    });
  });

  addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (!form.dataset.steer) return;
    event.preventDefault();
    send(form, new FormData(form), (text) => {
      const notice = Object.assign(form.querySelector("[role=alert]"), { textContent: text, hidden: !text });
      notice.scrollIntoView({ block: "nearest" });
    });
  });
}
