/** The parameters of a fit with their intervals, and how near each curve comes to its measurements. */
import { formatNumber } from "../charts/numbers.js";
import { fill, h, part } from "../dom.js";
import { followFinding } from "./findings.js";

function table(headings, rows) {
  const cell = (tag) => (content, k) => h(k ? tag : "th", { class: k > 0 && "num" }, content);
  const lines = rows.map((row) => h("tr", {}, row.map(cell("td"))));
  const head = h("thead", {}, h("tr", {}, headings.map(cell("th"))));
  return rows.length > 0 && h("div", { class: "scroll" }, h("table", {}, head, h("tbody", {}, lines)));
}

/** With the digits that its uncertainty leaves a meaning. */
function rounded(number, std) {
  const digits = Math.floor(Math.log10(Math.abs(number))) - Math.floor(Math.log10(std)) + 2;
  const short = Number(number.toPrecision(Math.min(Math.max(digits || 0, 2), 15)));
  return short && Math.abs(short) < 1e-3 ? short.toExponential() : String(short);
}

export function mountFit(card, store) {
  const unitOf = (name) => store.variables.find((variable) => variable.name === name)?.unit ?? "";
  followFinding(card, store, "fit", (fit, trouble) => {
    const parameters = Object.entries(fit?.parameters ?? {}).map(([name, { value, low, high, std, remark }]) => [
      [name, " ", h("span", { class: "muted" }, [unitOf(name), remark].filter(Boolean).join(", "))],
      rounded(value, std),
      `${rounded(low, std)} to ${rounded(high, std)}`,
    ]);
    const curves = (fit?.curves ?? []).map(({ curve, points, sigma, difference }) => [
      curve,
      points,
      sigma === null ? "" : formatNumber(sigma),
      formatNumber(Number(difference.toPrecision(3))),
    ]);
    fill(
      part(card, "remarks"),
      (fit?.remarks ?? [trouble]).map((remark) => h("p", { class: "notice" }, remark)),
    );
    fill(
      part(card, "tables"),
      table(["Parameter", "Best", "95% interval"], parameters),
      table(["Curve", "Points", "Sigma", "RMS difference"], curves),
    );
  });
}
