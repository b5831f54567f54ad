/** Asking the command. */

/** @typedef {Record<string, string>} Values Each option's name, and its value as text. */
/** @typedef {{ corner: [number, number], scale: number, size: [number, number] }} ViewWindow */
/** @typedef {{ space: string, spatial: number, range: number[], min_size: number, regions: number, colors: number | null, fine: number, curves: boolean, fast: boolean, detail: boolean }} Chosen */
/** @typedef {{ isPreview: boolean, chosen: Chosen | null, hasCurves: boolean, background: string | null, warnings: string[] }} Drawn */
/** @typedef {{ picture: number, options: Values, marks: import("./marks.js").Mark[] }} Choices */
/**
 * @typedef {object} Answers
 * @property {{ names: string[], options: Values, marks: import("./marks.js").Mark[], mostFileBytes: number }} start
 * @property {{ version: string, progress: number | null }} pulse
 * @property {[number, number]} size
 * @property {null} input
 * @property {Drawn} draw
 * @property {null} finish
 * @property {boolean} probe
 * @property {Record<string, number | string | null> | null} measure
 * @property {string} command
 * @property {{ name: string, warnings: string[] }} save
 */

const NEW_LINE = 10;
/** By this the command tells this tab's work from another's. */
const [tab] = crypto.getRandomValues(new Uint32Array(1));
addEventListener("pagehide", () => navigator.sendBeacon("ask", JSON.stringify({ tab, ask: "leave" })));

/** The command does not answer. */
export class Stopped extends Error {}

/**
 * An answer is a line of JSON, and then the bytes of pixels or of a file.
 * @param {string} path
 * @param {BodyInit} body
 * @param {AbortSignal} [signal]
 */
async function post(path, body, signal) {
  const stopped = () => Promise.reject(new Stopped());
  const response = await fetch(path, { method: "POST", body, signal }).catch(stopped);
  if (!response.ok) throw new Error(await response.text());
  const all = new Uint8ClampedArray(await response.arrayBuffer().catch(stopped));
  signal?.throwIfAborted();
  const end = all.indexOf(NEW_LINE);
  return { facts: JSON.parse(new TextDecoder().decode(all.subarray(0, end))), bytes: all.subarray(end + 1) };
}

/**
 * @template {keyof Answers} Kind
 * @param {Kind} kind
 * @param {{ choices?: Choices, [detail: string]: unknown }} details
 * @param {AbortSignal} [signal]
 * @returns {Promise<{ facts: Answers[Kind], bytes: Uint8ClampedArray<ArrayBuffer> }>}
 */
export const ask = (kind, details, signal) => post("ask", JSON.stringify({ tab, ask: kind, ...details }), signal);

/**
 * Makes a file one of the pictures.
 * @param {File} file
 * @returns {Promise<number>} Its number.
 */
export async function add(file) {
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name}: it cannot be read; drop files, and not their folder`);
  });
  return (await post(`add/${encodeURIComponent(file.name)}`, bytes)).facts;
}

/**
 * Wraps a task so that each run cancels the one before. Only the newest run's error is reported.
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {(error: Error) => void} report
 */
export function newestOnly(task, report) {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    const { signal } = controller;
    task(signal).catch((error) => signal.aborted || report(error));
  };
}
