// Sends a form without leaving its page, and shows what the server refuses beside the field that it is about.
import { postOnce } from "../requests.js";
import { addUploads } from "./uploads.js";

/** @typedef {{message: string, field?: string, row?: number}} Fault */

/**
 * @param {HTMLFormElement} form
 * @returns {Promise<Record<string, any> | null>} the server's answer, or null once its faults are on show
 */
export async function send(form) {
  const buttons = [...form.querySelectorAll("button:not([type=button])")];
  for (const button of buttons) button.disabled = true;
  const answer = await post(form);
  showFaults(form, answer.faults ?? []);
  // While the next page loads, a second click must not start a second run.
  const enable = () => {
    for (const button of buttons) button.disabled = false;
  };
  if (answer.go_to) addEventListener("pageshow", enable, { once: true });
  else enable();
  return answer.faults ? null : answer;
}

const failure = (message) => ({ faults: [{ message }] });

async function post(form) {
  const body = new FormData(form);
  // From the cookie, which stays right after logging in again in another tab.
  body.set("csrfmiddlewaretoken", document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "");
  const tooLarge = await addUploads(form, body);
  if (tooLarge) return failure(tooLarge);
  try {
    const response = await postOnce(form.action, { body, headers: { Accept: "application/json" } });
    if (response.headers.get("Content-Type") === "application/json") return await response.json();
    return failure(`The server could not take this (status ${response.status}). Nothing here is lost.`);
  } catch {
    const files = body.has("bundle") ? " If you changed a file after choosing it, choose it again." : "";
    return failure(`The server cannot be reached. Nothing here is lost, so try again.${files}`);
  }
}

/** @param {HTMLFormElement} form @param {Fault[]} faults */
export function showFaults(form, faults) {
  for (const old of form.querySelectorAll("[data-fault]")) old.remove();
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
  const unplaced = faults.filter((fault, index) => !fault.field || !place(form, fault, index));
  const marked = faults.length - unplaced.length;
  const lines = unplaced.map(({ field, message }) => (field ? `${field}: ${message}` : message));
  const entries = marked === 1 ? "entry" : `${marked} entries`;
  if (marked && form.querySelector(".actions")) lines.push(`Correct the ${entries} marked above.`);
  if (lines.length || form.querySelector("[data-faults]")) summary(form).textContent = lines.join("\n");
  (form.querySelector("[aria-invalid]") ?? form.querySelector("[data-fault]"))?.scrollIntoView({ block: "center" });
  form.querySelector("[aria-invalid]")?.focus();
}

/** Puts a fault beside its input, or else in its section. Returns whether there was such a place. */
function place(form, fault, index) {
  const input = document.getElementsByName(fault.field)[fault.row];
  const shown = input && input.type !== "hidden" && !input.closest("[hidden]");
  const section = form.querySelector(`[data-section="${CSS.escape(fault.field)}"]`);
  const holder = shown ? input.closest(".field, .entry") : section;
  if (!holder) return false;
  const label = shown ? input.getAttribute("aria-label") : "";
  const named = !label || fault.message.startsWith(fault.field.split(".")[1]);
  const note = Object.assign(document.createElement("p"), { className: "field-error", id: `fault-${index}` });
  const text = named ? fault.message : `${label}: ${fault.message}`;
  note.textContent = fault.field.startsWith("design.") ? text : text[0].toUpperCase() + text.slice(1);
  note.dataset.fault = "";
  holder.append(note);
  if (shown) {
    input.setAttribute("aria-invalid", "true");
    input.setAttribute("aria-describedby", note.id);
    for (const details of form.querySelectorAll("details")) details.open ||= details.contains(input);
  }
  return true;
}

function summary(form) {
  const found = form.querySelector("[data-faults]");
  if (found) return found;
  const made = Object.assign(document.createElement("p"), { className: "notice error lines", role: "alert" });
  made.dataset.faults = made.dataset.fault = "";
  return form.appendChild(made);
}
