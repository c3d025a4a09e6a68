/** Moments in the reader's time zone. */

let format; // built on first use, which takes as long as drawing a chart

/** @param {string} moment In ISO 8601. */
export function localTime(moment) {
  format ??= new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
  return format.format(new Date(moment));
}

/** Rewrites each `<time data-local>`. @param {ParentNode} root */
export function localizeTimes(root) {
  for (const time of root.querySelectorAll("time[data-local]")) time.textContent = localTime(time.dateTime);
}
