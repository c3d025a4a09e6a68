/** Numbers as text. Intl is avoided: building one formatter costs more than drawing a chart. */

const minus = (text) => text.replace(/^-/, "−");

/** A number to `digits` significant digits, without trailing zeros; a dash for none. */
export function formatNumber(value, digits = 4) {
  if (typeof value !== "number" || !Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 10 ** Math.max(7, digits))) {
    return minus(value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e"));
  }
  const hasCommas = size >= 10 ** digits || (size >= 1e4 && digits <= 5);
  return hasCommas ? formatCount(Math.round(value)) : minus(String(Number(value.toPrecision(digits))));
}

/** A whole number with commas. */
export function formatCount(count) {
  return minus(String(count).replace(/\B(?=(\d{3})+$)/g, ","));
}

/** A share of 1 as a percentage. */
export function formatShare(share) {
  // A fall of 99.96% is not one of 100%.
  const nines = share < 1 ? Math.min(Math.ceil(-Math.log10(1 - share)), 7) : 0;
  return `${formatNumber(100 * share, share < 0.1 ? 2 : Math.max(nines, 3))}%`;
}

export function formatDuration(seconds) {
  if (!Number.isFinite(seconds)) return "–";
  if (seconds < 1) return `${formatNumber(seconds * 1000, 2)} ms`;
  if (seconds < 59.5) return `${formatNumber(seconds, 2)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min${whole % 60 ? ` ${whole % 60} s` : ""}`;
  const hours = Math.floor(whole / 3600);
  return hours < 48 ? `${hours} h ${Math.floor(whole / 60) % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** "mass (kg)" */
export function withUnit({ name, unit }) {
  return unit ? `${name} (${unit})` : name;
}
