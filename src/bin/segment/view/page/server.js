/** Asking the command. */

/** @typedef {Record<string, string>} Values Each option's name, and its value as text. */
/** @typedef {{ corner: [number, number], scale: number, size: [number, number] }} ViewWindow */
/** @typedef {{ space: string, spatial: number, range: number[], min_size: number, regions: number, colors: number | null, fine: number, curves: boolean, fast: boolean, detail: boolean }} Chosen */
/** @typedef {{ isPreview: boolean, chosen: Chosen | null, hasCurves: boolean, warnings: string[] }} Drawn */
/**
 * @typedef {object} Answers
 * @property {{ names: string[], options: Values, marks: import("./marks.js").Mark[], hasModel: boolean }} start
 * @property {{ size: [number, number] }} open
 * @property {null} input
 * @property {Drawn} draw
 * @property {null} finish
 * @property {Record<string, number | string | null> | null} measure
 * @property {string} command
 * @property {{ name: string, warnings: string[] }} save
 */

const NEW_LINE = 10;

/**
 * @template {keyof Answers} Kind
 * @param {Kind} kind
 * @param {object} details
 * @param {AbortSignal} [signal]
 * @returns {Promise<{ facts: Answers[Kind], bytes: Uint8ClampedArray<ArrayBuffer> }>}
 */
export async function ask(kind, details, signal) {
  const request = { method: "POST", body: JSON.stringify({ ask: kind, ...details }), signal };
  const response = await fetch("ask", request).catch(() => {
    throw new Error("segment does not answer; start it again, and open the address that it prints");
  });
  if (!response.ok) throw new Error(await response.text());
  const all = new Uint8ClampedArray(await response.arrayBuffer());
  signal?.throwIfAborted();
  const end = all.indexOf(NEW_LINE);
  return { facts: JSON.parse(new TextDecoder().decode(all.subarray(0, end))), bytes: all.subarray(end + 1) };
}

/**
 * Wraps a task so that each run cancels the one before. Only the newest run's error is reported.
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {(message: string) => void} report
 */
export function newestOnly(task, report) {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    const { signal } = controller;
    task(signal).catch((error) => signal.aborted || report(error.message));
  };
}
