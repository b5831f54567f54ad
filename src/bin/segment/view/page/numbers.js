/** Reading numbers as people type them. Each function gives the option's text, or throws what to type instead. */

/** Thousands, as in 1,200 or 1.200 or 1 200. */
const GROUPED = /^[1-9]\d{0,2}([,.'’\s])\d{3}(\1\d{3})*$/;
/** The command knows which option takes which. */
const WORDS = /^(auto|all)$/i;

/** @param {string} text */
function whole(text) {
  if (GROUPED.test(text) || /^\d+$/.test(text)) return text.replace(/\D/g, "");
  throw new Error("Type a whole number, such as 1200.");
}

/** @param {string} text */
function decimal(text) {
  if (GROUPED.test(text) && text.includes(","))
    throw new Error(`That may be thousands or decimals. Type ${whole(text)}, or use a point.`);
  if (/^(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(text)) return text.replace(",", ".");
  throw new Error("Type a number, such as 5.5.");
}

/** @param {string} text One number for each band. A single comma with no space is a decimal sign. */
function list(text) {
  const isBare = !GROUPED.test(text) && /^[\d.]+(,[\d.]+){2,}$/.test(text);
  const items = text.split(isBare ? "," : /\s*;\s*|,\s+/);
  return items.map(decimal).join(",");
}

/** @type {Record<string, (text: string) => string>} */
const READERS = { whole, decimal, list };

/**
 * @param {string} kind
 * @param {string} typed
 */
export function read(kind, typed) {
  const text = typed.trim();
  if (!text || !(kind in READERS)) return text;
  return WORDS.test(text) ? text.toLowerCase() : READERS[kind](text);
}

/**
 * The text that reads back as this value.
 * @param {string} kind
 * @param {string} value
 */
export const written = (kind, value) => (kind === "list" ? value.replaceAll(",", "; ") : value);

/** @param {number | string | null} value A cell of the table, with all its whole digits. */
export function cellText(value) {
  if (typeof value !== "number") return value ?? "none";
  const digits = Math.abs(value) < 1 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 3 };
  return value.toLocaleString("en", digits);
}
