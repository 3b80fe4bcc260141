// Numbers, times and names as an analyst writes them.

export const M_PER_FT = 0.3048;
export const M_PER_NM = 1852;

const formatted = (value, options) => value.toLocaleString("en-GB", options).replace("-", "−");
const places = (digits) => ({ minimumFractionDigits: digits, maximumFractionDigits: digits });

export const number = (value, digits = 0) => formatted(value, { ...places(digits), signDisplay: "negative" });
export const signed = (value, digits = 0) =>
  formatted(value, { ...places(digits), signDisplay: "exceptZero" });
export const significant = (value, digits = 3) => formatted(value + 0, { maximumSignificantDigits: digits });
export const percent = (share, digits = 0) => `${number(100 * share, digits)}%`;
export const count = (many, noun) => `${number(many)} ${noun}${many === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
export const utc = (time) => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")}Z`;

/** 3.2% or 4.1 × 10⁻⁵: small risks are compared by their exponents. */
export function probability(value) {
  if (value === 0) return "0";
  if (value >= 0.001) return `${significant(100 * value, 2)}%`;
  const [mantissa, exponent] = value.toExponential(1).split("e-");
  return `${mantissa} × 10⁻${exponent.replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit])}`;
}

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${String(minutes % 60).padStart(2, "0")} min`;
  return seconds < 90 ? `${number(seconds)} s` : `${minutes} min`;
}

export const METHODS = { motion: "Motion", gmm: "Gaussian mixture", mvn: "Gaussian", vine: "Vine copula" };

export function methodName({ method, representation }) {
  return `${METHODS[method] ?? method}${representation ? ` on ${representation === "gates" ? "normal lines" : representation}` : ""}`;
}

export const versionName = ({ version, settings }) => `${version}: ${methodName(settings)}`;
export const datasetName = (dataset) => dataset.name ?? dataset.id;
