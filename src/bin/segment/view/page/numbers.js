/**
 * Parses numbers as people in different locales type them, and formats numbers for display. Each
 * parser returns text in the syntax of the command line, or throws an error that says what to type.
 */

/** Matches an integer with thousands separators, such as 1,200 or 1.200 or 1 200. */
const GROUPED = /^[1-9]\d{0,2}([,.'’\s])\d{3}(\1\d{3})*$/;
/** Matches the words that may stand for a number. The server checks which option accepts which. */
const KEYWORDS = /^(auto|all)$/i;

/**
 * Parses a whole number, and returns its digits without any thousands separators.
 * @param {string} text
 */
function parseWhole(text) {
  if (GROUPED.test(text) || /^\d+$/.test(text)) return text.replace(/\D/g, "");
  throw new Error("Type a whole number, such as 1200.");
}

/**
 * Parses a number with a decimal point or a decimal comma, and returns it with a point. Text such
 * as "1,200" is refused, because its comma could also be a thousands separator.
 * @param {string} text
 */
function parseDecimal(text) {
  if (GROUPED.test(text) && text.includes(","))
    throw new Error(`That may be thousands or decimals. Type ${parseWhole(text)}, or use a point.`);
  if (/^(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(text)) return text.replace(",", ".");
  throw new Error("Type a number, such as 5.5.");
}

/**
 * Parses a list of numbers, such as one for each band, and returns them joined by commas. "5; 6",
 * "5, 6" and "5,6,7" are lists, but a single comma with no space, as in "5,6", is a decimal comma.
 * @param {string} text
 */
function parseList(text) {
  const hasBareCommas = !GROUPED.test(text) && /^[\d.]+(,[\d.]+){2,}$/.test(text);
  const items = text.split(hasBareCommas ? "," : /\s*;\s*|,\s+/);
  return items.map(parseDecimal).join(",");
}

/**
 * The parser for each numeric `data-kind` of a text box in index.html.
 * @type {Record<string, (text: string) => string>}
 */
const PARSERS = { whole: parseWhole, decimal: parseDecimal, list: parseList };

/**
 * Converts what was typed in a text box to an option's value. Throws if a number is not valid.
 * @param {string} kind The box's `data-kind`. Text of a kind that is not numeric is only trimmed.
 * @param {string} typed
 */
export function parseValue(kind, typed) {
  const text = typed.trim();
  if (!text || !(kind in PARSERS)) return text;
  return KEYWORDS.test(text) ? text.toLowerCase() : PARSERS[kind](text);
}

/**
 * Converts an option's value to the text for its box. A list is shown with semicolons, so that
 * `parseValue` does not take its commas for decimal commas.
 * @param {string} kind The box's `data-kind`.
 * @param {string} value
 */
export const formatValue = (kind, value) => (kind === "list" ? value.replaceAll(",", "; ") : value);

/**
 * Formats one measurement of a region. A number is rounded to three decimals, or to four
 * significant digits if its magnitude is below 1.
 * @param {number | string | null} value
 */
export function formatMeasurement(value) {
  if (typeof value !== "number") return value ?? "none";
  const digits = Math.abs(value) < 1 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 3 };
  return value.toLocaleString("en", digits);
}
