// Chosen files and folders as one upload with a listing. web/forms/uploads.py takes it apart again.

const HIDDEN = /^(?:[^/]*\/)*?\.[^/]*/; // a path as far as its first hidden part
const PROBLEM_BYTES = 10 * 2 ** 20; // the limit of a problem file

/**
 * @param {HTMLFormElement} form
 * @param {FormData} body
 * @returns {Promise<string>} why they cannot be sent, or ""
 */
export async function addUploads(form, body) {
  const all = [...form.querySelectorAll("input[type=file]")].flatMap((input) => [...input.files]);
  // The server would leave hidden files out; not sending them spares a .git or a .venv the journey. It only hears
  // of them, since it keeps a folder that holds nothing else.
  const files = all.filter((file) => !HIDDEN.test(pathOf(file)));
  const hidden = new Set(all.map((file) => pathOf(file).match(HIDDEN)?.[0]).filter(Boolean));
  if (!all.length) return "";
  const bundle = new Blob(files);
  const limits = form.querySelector("[data-most-bytes]").dataset;
  const [most, mostReadOnly] = [Number(limits.mostBytes), Number(limits.mostReadOnlyBytes)];
  const refusal = `A project's files are limited to ${most / 2 ** 20} MB, and ${mostReadOnly / 2 ** 30} GB more if the problem names them as read-only.`;
  if (bundle.size > most + mostReadOnly) return refusal;
  if (bundle.size > most && !("hasReadOnly" in limits) && !(await namesReadOnly(form, files))) return refusal;
  const listing = [...files.map((file) => [pathOf(file), file.size]), ...[...hidden].map((path) => [path, 0])];
  body.set("listing", JSON.stringify(listing));
  body.set("bundle", bundle);
  return "";
}

/**
 * Whether the form or a problem file names any. The server judges which; this only spares an upload in vain.
 * @param {HTMLFormElement} form
 * @param {File[]} files
 */
async function namesReadOnly(form, files) {
  const problems = files.filter((file) => /\.toml$/i.test(file.name) && file.size <= PROBLEM_BYTES);
  const texts = await Promise.all(problems.map((file) => file.text().catch(() => "")));
  return Boolean(new FormData(form).get("solver.read_only")) || texts.some((text) => text.includes("read_only"));
}

/** Inside the chosen folder. @param {File} file */
export const pathOf = (file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
