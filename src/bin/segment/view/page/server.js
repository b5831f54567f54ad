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
 * @property {number} [regions] Number of regions in the result, if it has any.
 * @property {number | null} colors Number of palette colours, or null if it is not limited.
 * @property {number} [fine] Number of fine regions, the over-segmentation that merging starts from.
 * @property {boolean} curves Whether borders are smoothed into curves.
 * @property {boolean} fast Whether the result comes from the fast, approximate filter.
 * @property {boolean} detail Whether the parts that matter most keep more detail.
 */

/**
 * The result on show. "choose" is the cut-out as the whole input, faded where it is dropped.
 * @typedef {"picture" | "smoothed" | "outlines" | "sheet" | "choose" | "cutout" | "matte"} View
 */

/**
 * Command lines for the current choices.
 * @typedef {object} Commands
 * @property {string} image The one that writes the file that Save does.
 * @property {string | null} batch The one that writes all images that the viewer was started with.
 * @property {string} view The one that starts the viewer again.
 */

/**
 * What follows from the choices without computing a result.
 * @typedef {object} Plan
 * @property {string[]} controls The options that have an effect on the output, or would if set.
 * @property {string[]} shownControls Those of them whose effect the view on show can make visible.
 * @property {[string, string][]} formats The id and the label of each format for the result.
 * @property {string} format The id of the format in use.
 * @property {boolean} needsModel Whether the result takes a model, which may have to be downloaded.
 * @property {Commands | null} commands Null if there is a refusal.
 * @property {string | null} refusal The reason why there are no commands.
 */

/**
 * The description of a finished result.
 * @typedef {object} Rendering
 * @property {[number, number] | null} size Its width and height. Null for an SVG, whose bytes follow.
 * @property {UsedSettings} used
 * @property {string[]} warnings Messages for the user.
 */

/**
 * The user's input that determines a result. Each request carries all of it.
 * @typedef {object} Choices
 * @property {number} picture Index of the image in the server's list.
 * @property {OptionValues} options The options that are set. Any other is automatic.
 * @property {Mark[]} marks The prompts, strokes and detail marks, oldest first.
 * @property {View} view
 * @property {string} [format] The id of the format that the user picked for that result.
 */

/**
 * What all browser tabs share during one run of the server.
 * @typedef {object} Session
 * @property {string[]} names The file name of each image.
 * @property {OptionValues} options The options that were given on the command line.
 * @property {Mark[]} marks The marks that were given on the command line.
 * @property {Record<string, string[]>} rivals For each option, those that make the same choice.
 * @property {number} mostFileBytes The size limit of an uploaded file, in bytes.
 */

/**
 * The JSON that the server responds with, for each kind of request.
 * @typedef {object} Responses
 * @property {Session} start The list of images, and the starting values.
 * @property {{ version: string, filtered: number | null, downloaded: number | null }} pulse A text
 *   that changes whenever the image's files change on disk, and two fractions of work that is done.
 * @property {[number, number]} size The image's width and height, after any resizing.
 * @property {boolean} probe Whether a pixel has data, so that a click on it can select something.
 * @property {Plan} plan
 * @property {Commands} commands
 * @property {null} load Nothing. It arrives once the model is loaded.
 * @property {null} input Nothing, as the response is just the RGBA pixels of the input.
 * @property {boolean} draft Whether the RGBA pixels of a quick draft follow.
 * @property {Rendering} render It arrives once the full-size result is computed.
 * @property {null} draw Nothing, as the response is just the RGBA pixels of that result.
 * @property {Record<string, number | string | null> | null} measure The measurements of the region
 *   at a pixel, by column name. Null if there is no region.
 * @property {string} save The name of the file whose bytes follow.
 * @property {string} look The same for a file of flags.
 */

/** The byte that ends the JSON in a response. */
const NEWLINE = 10;
/** A random id for this browser tab, by which the server keeps each tab's computations apart. */
const [tab] = crypto.getRandomValues(new Uint32Array(1));
// The server can cancel this tab's computations once the tab is closed or reloaded.
addEventListener("pagehide", () => navigator.sendBeacon("ask", JSON.stringify({ tab, ask: "leave" })));

/** The number of times that the choices have changed, by which the server knows a stale request. */
let serial = 0;
/** Notes that the choices have changed. The server then cancels the work for earlier ones. */
export const nextEdit = () => ++serial;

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
  // A later run that happens to have this port knows another token.
  if (response.status === 403) throw new ServerStopped();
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
export const request = (kind, fields, signal) =>
  post("ask", JSON.stringify({ tab, serial, ask: kind, ...fields }), signal);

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
 * Returns a function that starts `task` and aborts the run that it started before. Its promise
 * resolves when that run ends in any way, and its method `abort` only aborts.
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {(error: Error) => void} onError Called when a run fails, unless that run was aborted.
 */
export function newestOnly(task, onError) {
  let controller = new AbortController();
  const start = async () => {
    controller.abort();
    controller = new AbortController();
    const { signal } = controller;
    await task(signal).catch((error) => signal.aborted || onError(error));
  };
  return Object.assign(start, { abort: () => controller.abort() });
}
