/**
 * The undo history of each image. A history is a list of edits, and the current options and marks
 * are found by replaying it. The histories are kept in the browser's storage, to survive a reload.
 */

import { isCutoutMark, scaleMark } from "./marks.js";

/** @import { Mark } from "./marks.js" */
/** @import { OptionValues } from "./server.js" */
/** @import { Point } from "./viewer.js" */

/**
 * One edit that can be undone.
 * @typedef {object} Step
 * @property {string} label The text that the history list shows.
 * @property {string} layer The result layer in which the edit can be seen, such as "painted".
 * @property {OptionValues} [values] The options that it sets. An empty value means automatic.
 * @property {Mark[]} [marks] The marks that it adds.
 * @property {Point | null} [size] The image's width and height when those marks were made.
 * @property {"cutout" | "detail"} [clears] The kind of earlier marks that it removes.
 */

/**
 * The edits that were made to one image.
 * @typedef {object} History
 * @property {Step[]} steps The edits, oldest first. The first holds the starting values.
 * @property {number} current Index of the last step that is in effect. Later steps were undone.
 * @property {string} layer The result layer on show: "painted", "smoothed", "outlined" or "cutout".
 */

/**
 * All that the page remembers through a reload.
 * @typedef {object} PageState
 * @property {string} run The path of the page's URL, which is unique to one run of `segment
 *   --view`.
 * @property {number} image Index of the image on show, in the server's list.
 * @property {Record<number, History>} histories The history of each image that was opened, by
 *   index.
 * @property {string} output The output that the user picked for saving, or "" if none was picked.
 */

/** The key under which the page's state is kept in the browser's storage. */
const STORAGE_KEY = "state";
/**
 * The browser's stores that hold the page's state, in the order in which they are read. A reloaded
 * tab finds its own state in the first, and a new tab finds the latest of any tab in the second.
 */
const STORES = /** @type {const} */ (["sessionStorage", "localStorage"]);

/**
 * Returns the state that was stored during this run of the server, or else an empty state.
 * @returns {PageState}
 */
export function loadState() {
  for (const store of STORES) {
    try {
      const state = JSON.parse(window[store].getItem(STORAGE_KEY) ?? "{}");
      if (state.run === location.pathname) return state;
    } catch {
      // The user may have turned storage off.
    }
  }
  return { run: location.pathname, image: 0, histories: {}, output: "" };
}

/**
 * Writes the page's state to the browser's storage, if the browser allows it.
 * @param {PageState} state
 */
export function storeState(state) {
  try {
    for (const store of STORES) window[store].setItem(STORAGE_KEY, JSON.stringify(state));
  } catch {
    // Storage is turned off or full. The page still works, but a reload loses the latest edits.
  }
}

/**
 * Adds a step after the current one and makes it current. Steps that were undone are discarded.
 * @param {History} history
 * @param {Step} step
 * @param {boolean} [replacesCurrent] Whether the new step takes the place of the current one.
 */
export function record(history, step, replacesCurrent = false) {
  history.steps.splice(history.current + (replacesCurrent ? 0 : 1), Infinity, step);
  history.current = history.steps.length - 1;
}

/**
 * Applies a history's steps up to the current one, and returns the resulting options and marks. A
 * mark replaces an earlier one with the same coordinates, unless only one belongs to the cut-out.
 * @param {History} history
 * @param {Point | null} size The image's present width and height, to which the marks are scaled.
 */
export function replay({ steps, current }, size) {
  /** @type {OptionValues} */
  const values = {};
  /** @type {Mark[]} */
  let marks = [];
  for (const step of steps.slice(0, current + 1)) {
    Object.assign(values, step.values);
    if (step.clears) marks = marks.filter((mark) => isCutoutMark(mark) !== (step.clears === "cutout"));
    for (const original of step.marks ?? []) {
      const mark = size && step.size ? scaleMark(original, step.size, size) : original;
      marks = [...marks.filter((old) => old[1] !== mark[1] || isCutoutMark(old) !== isCutoutMark(mark)), mark];
    }
  }
  return { options: Object.fromEntries(Object.entries(values).filter(([, text]) => text)), marks };
}
