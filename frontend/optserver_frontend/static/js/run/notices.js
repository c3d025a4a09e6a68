/** The lines at the top of a run's pages. */
import { byId, h } from "../dom.js";

/** Shows a line under a key, or with no text takes it away. */
export function notify(key, text, kind = "", action = null) {
  const old = byId(`notice-${key}`);
  if (old?.firstChild.textContent === text) return;
  old?.remove();
  if (!text) return;
  byId("notices").append(
    h("p", { id: `notice-${key}`, class: `notice ${kind}` }, h("span", { class: "lines" }, text), action),
  );
}

export function dismissButton(onclick) {
  return h("button", { class: "button quiet small", type: "button", onclick }, "Dismiss");
}
