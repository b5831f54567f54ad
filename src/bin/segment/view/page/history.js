/** What was done to each picture, step by step. It outlasts a reload. */

import { isOfCutout, scaled } from "./marks.js";

/** @import { Mark } from "./marks.js" */
/** @import { Values } from "./server.js" */
/** @import { Point } from "./viewer.js" */
/**
 * @typedef {object} Step
 * @property {string} label
 * @property {string} layer The one in which it shows.
 * @property {Values} [values] An empty one makes its option automatic.
 * @property {Mark[]} [marks] Each replaces any earlier one in the same place.
 * @property {Point | null} [size] The picture's, when the marks were made.
 * @property {"cutout" | "detail"} [clears] The marks that it takes away.
 */
/**
 * @typedef {object} History
 * @property {Step[]} steps
 * @property {number} at The last step that counts. Later ones were undone.
 * @property {string} layer The result that is shown.
 */
/**
 * @typedef {object} Work
 * @property {string} run The command's address, which no other run has.
 * @property {number} picture The one that is shown.
 * @property {Record<number, History>} histories For each picture that was shown.
 * @property {string} output The one that was picked for saving, if any.
 */

const KEY = "work";
/** A reload finds this tab's own work, and a new tab that of the last. */
const STORES = /** @type {const} */ (["sessionStorage", "localStorage"]);

/** @returns {Work} */
export function restore() {
  for (const store of STORES) {
    try {
      const work = JSON.parse(window[store].getItem(KEY) ?? "{}");
      if (work.run === location.pathname) return work;
    } catch {
      // The browser is set to store nothing.
    }
  }
  return { run: location.pathname, picture: 0, histories: {}, output: "" };
}

/** @param {Work} work */
export function remember(work) {
  try {
    for (const store of STORES) window[store].setItem(KEY, JSON.stringify(work));
  } catch {
    // As above. The work then lasts until a reload.
  }
}

/**
 * @param {History} history
 * @param {Step} step It follows the last that counts, or else replaces that.
 * @param {boolean} [replaces]
 */
export function record(history, step, replaces = false) {
  history.steps.splice(history.at + (replaces ? 0 : 1), Infinity, step);
  history.at = history.steps.length - 1;
}

/**
 * What the steps that count come to, on a picture of this size.
 * @param {History} history
 * @param {Point | null} size
 */
export function outcome({ steps, at }, size) {
  /** @type {Values} */
  const values = {};
  /** @type {Mark[]} */
  let marks = [];
  for (const step of steps.slice(0, at + 1)) {
    Object.assign(values, step.values);
    if (step.clears) marks = marks.filter((mark) => isOfCutout(mark) !== (step.clears === "cutout"));
    for (const made of step.marks ?? []) {
      const mark = size && step.size ? scaled(made, step.size, size) : made;
      marks = [...marks.filter((old) => old[1] !== mark[1] || isOfCutout(old) !== isOfCutout(mark)), mark];
    }
  }
  return { options: Object.fromEntries(Object.entries(values).filter(([, text]) => text)), marks };
}
