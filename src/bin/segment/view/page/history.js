/**
 * The undo history of each image. A history is a list of edits, and the current options and marks
 * are found by replaying it.
 */

import { isCutoutMark, scaleMark } from "./marks.js";

/** @import { Mark } from "./marks.js" */
/** @import { OptionValues, View } from "./server.js" */
/** @import { Point } from "./viewer.js" */

/**
 * One edit that can be undone.
 * @typedef {object} Step
 * @property {string} label The text that the history list shows.
 * @property {View} view The result in which the edit can be seen.
 * @property {View} [viewBefore] The result that was on show when the edit was made.
 * @property {OptionValues} [values] The options that it sets. An empty value means automatic.
 * @property {Mark[]} [marks] The marks that it adds.
 * @property {Point | null} [size] The image's width and height when those marks were made.
 * @property {"cutout" | "detail"} [clears] The kind of earlier marks that it removes.
 * @property {string} [gesture] An id that all edits from one drag of a slider share.
 */

/**
 * The edits that were made to one image.
 * @typedef {object} History
 * @property {Step[]} steps The edits, oldest first. The first holds the starting values.
 * @property {number} current Index of the last step that is in effect. Later steps were undone.
 * @property {View} view The result on show.
 */

/**
 * Adds a step after the current one and makes it current. Steps that were undone are discarded. A
 * step replaces the current one if both come from one gesture, and is left out if it changes nothing.
 * @param {History} history
 * @param {Step} step
 */
export function record(history, step) {
  const continues = step.gesture && step.gesture === history.steps[history.current].gesture;
  const before = history.steps.slice(0, history.current + (continues ? 0 : 1));
  const [old, changed] = [before, [...before, step]].map((steps) => {
    const { options, marks } = replay({ steps, current: steps.length }, step.size ?? null);
    return JSON.stringify([Object.entries(options).sort(), marks]);
  });
  if (old === changed && !continues) return;
  history.steps = old === changed ? before : [...before, step];
  history.current = history.steps.length - 1;
}

/**
 * Applies a history's steps up to the current one, and returns the resulting options and marks. A
 * mark replaces an earlier one with the same coordinates, unless only one belongs to the cut-out.
 * @param {Pick<History, "steps" | "current">} history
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
