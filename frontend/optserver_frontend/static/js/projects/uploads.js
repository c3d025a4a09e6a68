// Chosen files and folders as one upload with a listing. web/forms/uploads.py takes it apart again.

const HIDDEN = /^(?:[^/]*\/)*?\.[^/]*/; // a path as far as its first hidden part

/**
 * @param {HTMLFormElement} form
 * @param {FormData} body
 * @returns {string} why they cannot be sent, or ""
 */
export function addUploads(form, body) {
  const all = [...form.querySelectorAll("input[type=file]")].flatMap((input) => [...input.files]);
  // The server would leave hidden files out; not sending them spares a .git or a .venv the journey. It only hears
  // of them, since it keeps a folder that holds nothing else.
  const files = all.filter((file) => !HIDDEN.test(pathOf(file)));
  const hidden = new Set(all.map((file) => pathOf(file).match(HIDDEN)?.[0]).filter(Boolean));
  if (!all.length) return "";
  const bundle = new Blob(files);
  const most = Number(form.querySelector("[data-most-bytes]").dataset.mostBytes);
  if (bundle.size > most) return `A project's files are limited to ${most / 2 ** 20} MB.`;
  const listing = [...files.map((file) => [pathOf(file), file.size]), ...[...hidden].map((path) => [path, 0])];
  body.set("listing", JSON.stringify(listing));
  body.set("bundle", bundle);
  return "";
}

/** Inside the chosen folder. @param {File} file */
export const pathOf = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
