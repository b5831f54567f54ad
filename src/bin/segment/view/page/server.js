/**
 * Requests to the viewer's server, which is the `segment --view` process. The server computes every
 * result, and its side of the protocol is in `../server.rs`.
 */

/** @import { Mark } from "./marks.js" */

/**
 * Option values as text, keyed by the option's name, such as `{ min_size: "50" }`.
 * @typedef {Record<string, string>} OptionValues
 */

/**
 * A rectangle of the image, and the resolution at which the server is to render it.
 * @typedef {object} ViewWindow
 * @property {[number, number]} corner The top left corner, in image pixels.
 * @property {number} scale Image pixels per rendered pixel, along each axis.
 * @property {[number, number]} size Width and height, in rendered pixels.
 */

/**
 * The settings that a result was computed with, after the server filled in every automatic value.
 * @typedef {object} UsedSettings
 * @property {string} space The colour space. "raw" means the samples as they are stored.
 * @property {number} spatial The spatial radius, in pixels.
 * @property {number[]} range The colour radius: one number, or one for each band.
 * @property {number} min_size The smallest area of a region, in pixels.
 * @property {number} regions Number of regions in the result.
 * @property {number | null} colors Number of palette colours, or null if it is not limited.
 * @property {number} fine Number of fine regions, the over-segmentation that merging starts from.
 * @property {boolean} curves Whether borders are smoothed into curves.
 * @property {boolean} fast Whether the regions come from the fast, approximate filter.
 * @property {boolean} detail Whether the parts that matter most keep more detail.
 */

/**
 * What the server reports along with the pixels of a rendered result.
 * @typedef {object} ResultInfo
 * @property {boolean} isPreview Whether the pixels were computed from a downsampled image.
 * @property {UsedSettings | null} chosen The settings in use. Null for a preview, and for a cut-out
 *   that needed no regions.
 * @property {boolean} hasCurves Whether the settings ask for smoothed borders.
 * @property {string | null} background The colour to show behind transparent pixels, if one is set.
 * @property {string[]} warnings Messages for the user.
 */

/**
 * The user's input that determines a result. Each request carries all of it.
 * @typedef {object} Choices
 * @property {number} picture Index of the image in the server's list.
 * @property {OptionValues} options The options that are set. Any other is automatic.
 * @property {Mark[]} marks The prompts, strokes and detail marks, oldest first.
 */

/**
 * What all browser tabs share during one run of the server.
 * @typedef {object} Session
 * @property {string[]} names The file name of each image.
 * @property {OptionValues} options The options that were given on the command line.
 * @property {Mark[]} marks The marks that were given on the command line.
 * @property {number} mostFileBytes The size limit of an uploaded file, in bytes.
 */

/**
 * The JSON that the server responds with, for each kind of request.
 * @typedef {object} Responses
 * @property {Session} start The list of images, and the starting values.
 * @property {{ version: string, progress: number | null }} pulse A text that changes whenever the
 *   image's files change on disk, and the filter's progress from 0 to 1.
 * @property {[number, number]} size The image's width and height, after any resizing.
 * @property {null} input Nothing, as the response is just the RGBA pixels of the input.
 * @property {ResultInfo} draw A description of the result whose RGBA pixels follow.
 * @property {null} finish Nothing. It arrives once the full-size result is computed or cancelled.
 * @property {boolean} probe Whether a pixel has data, so that a click on it can select something.
 * @property {Record<string, number | string | null> | null} measure The measurements of the region
 *   at a pixel, by column name. Null if there is no region, or only a preview so far.
 * @property {string} command The command line that writes an output.
 * @property {{ name: string, warnings: string[] }} save The name of the file whose bytes follow,
 *   and any warnings about it.
 * @property {{ name: string, warnings: string[] }} look The same for a file of flags.
 */

/** The byte that ends the JSON in a response. */
const NEWLINE = 10;
/** A random id for this browser tab, by which the server keeps each tab's computations apart. */
const [tab] = crypto.getRandomValues(new Uint32Array(1));
// The server can cancel this tab's computations once the tab is closed or reloaded.
addEventListener("pagehide", () => navigator.sendBeacon("ask", JSON.stringify({ tab, ask: "leave" })));

/** Thrown when the server cannot be reached, usually because the user has stopped `segment`. */
export class ServerStopped extends Error {}

/**
 * Sends a POST request, and splits the response into its first line, which is JSON, and the bytes
 * after it, which are pixels or a file. Throws the server's message if it refuses the request.
 * @param {string} path
 * @param {BodyInit} body
 * @param {AbortSignal} [signal]
 */
async function post(path, body, signal) {
  const stopped = () => Promise.reject(new ServerStopped());
  const response = await fetch(path, { method: "POST", body, signal }).catch(stopped);
  if (!response.ok) throw new Error(await response.text());
  const all = new Uint8ClampedArray(await response.arrayBuffer().catch(stopped));
  signal?.throwIfAborted();
  const end = all.indexOf(NEWLINE);
  return { json: JSON.parse(new TextDecoder().decode(all.subarray(0, end))), bytes: all.subarray(end + 1) };
}

/**
 * Sends a request to the server, and returns the response's JSON and any bytes that follow it.
 * @template {keyof Responses} Kind
 * @param {Kind} kind
 * @param {{ choices?: Choices, [field: string]: unknown }} fields The request's parameters.
 * @param {AbortSignal} [signal]
 * @returns {Promise<{ json: Responses[Kind], bytes: Uint8ClampedArray<ArrayBuffer> }>}
 */
export const request = (kind, fields, signal) => post("ask", JSON.stringify({ tab, ask: kind, ...fields }), signal);

/**
 * Sends a file to the server, which appends it to its list of images.
 * @param {File} file
 * @returns {Promise<number>} The index of the new image in that list.
 */
export async function upload(file) {
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read. If it is a folder, drop the files in it instead.`);
  });
  return (await post(`add/${encodeURIComponent(file.name)}`, bytes)).json;
}

/**
 * Returns a function that starts `task` and aborts the run that it started before.
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {(error: Error) => void} onError Called when a run fails, unless that run was aborted.
 */
export function newestOnly(task, onError) {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    const { signal } = controller;
    task(signal).catch((error) => signal.aborted || onError(error));
  };
}
