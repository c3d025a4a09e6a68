// What every page can do by attributes alone: menus, dialogs, questions before a form is sent, copying, local times.
import { localizeTimes } from "./times.js";

/** @param {Element | null} except */
function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) if (menu !== except) menu.open = false;
}

/** @param {Element} button */
async function copy(button) {
  const field = document.getElementById(button.getAttribute("data-copy"));
  field.select();
  if (!navigator.clipboard) return; // absent over plain HTTP, where the selection is left for the user to copy
  await navigator.clipboard.writeText(field.value);
  button.textContent = "Copied";
}

addEventListener("click", ({ target }) => {
  if (!(target instanceof Element)) return;
  const opener = target.closest("[data-open]");
  const menu = target.closest("details.menu");
  closeMenus(opener ? null : menu);
  if (opener) menu?.querySelector("summary").focus(); // where the dialog gives the focus back, its button being hidden
  if (opener) document.getElementById(opener.dataset.open).showModal();
  if (target.closest("[data-close]")) target.closest("dialog").close();
  if (target.matches("[data-copy]")) copy(target);
});

addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  document.querySelector("details.menu[open] > summary")?.focus();
  closeMenus(null);
});

addEventListener(
  "submit",
  (event) => {
    const question = event.submitter?.dataset.confirm ?? /** @type {HTMLFormElement} */ (event.target).dataset.confirm;
    if (question && !confirm(question)) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);

localizeTimes(document);
