/** The tools that draw on the image: Keep and Drop, the brush, and the box for more detail. */

import { byId, find, radioValue, setRadioValue } from "./dom.js";

/** @import { Mark } from "./marks.js" */
/** @import { Point } from "./viewer.js" */

/**
 * A click or a drag that makes a mark.
 * @typedef {object} Gesture
 * @property {"keep" | "drop"} tool
 * @property {Point[]} path The image pixels that it has passed. A click has just one.
 */

const brush = find("#brush", HTMLInputElement);
const brushSize = find("#brush-size", HTMLInputElement);
const marksDetail = find("#marks-detail", HTMLInputElement);

/** Returns the state of the tools, for storage. */
export const readTools = () => ({
  tool: radioValue("tool"),
  brush: String(brush.checked),
  brushSize: brushSize.value,
  marksDetail: String(marksDetail.checked),
});

/**
 * Restores the tools to a state that `readTools` gave. What it lacks gets its default.
 * @param {Record<string, string>} stored
 */
export function restoreTools(stored) {
  setRadioValue("tool", stored.tool ?? "keep");
  brush.checked = stored.brush === "true";
  brushSize.value = stored.brushSize ?? brushSize.defaultValue;
  marksDetail.checked = stored.marksDetail === "true";
}

/** Returns whether the tools that choose a cut-out's objects are in use. */
export const isChoosing = () => !byId("choosing").inert;

/** Returns whether a click or a drag now marks a place to keep in detail. */
export const isMarkingDetail = () => marksDetail.checked && !marksDetail.parentElement?.hidden;

/** Returns the brush's radius in CSS pixels, or 0 if the brush is not in use. */
export const brushRadius = () => (isChoosing() && brush.checked ? brushSize.valueAsNumber : 0);

/**
 * Returns the tool for a new gesture.
 * @param {boolean} isInverted Whether to swap Keep and Drop, as the Shift key does.
 * @returns {Gesture["tool"]}
 */
export const chosenTool = (isInverted) =>
  isChoosing() && (radioValue("tool") === "drop") !== isInverted ? "drop" : "keep";

/**
 * Shows the brush as a ring of its size, or hides that if the brush is not in use.
 * @param {Point} [position] The ring's centre on the canvas. The default is the canvas's centre.
 */
export function showBrush(position) {
  const [left, top] = position?.map((pixels) => `${pixels}px`) ?? ["", ""];
  Object.assign(byId("brush-ring").style, { left, top, width: `${2 * brushRadius()}px` });
  byId("brush-ring").hidden = !brushRadius();
}

/**
 * Converts a gesture to a mark: a stroke if the brush is on, and otherwise a point prompt for a
 * click or a box prompt for a drag.
 * @param {Gesture} gesture
 * @param {number} zoom CSS pixels per image pixel.
 * @returns {Mark}
 */
export function markFromGesture({ tool, path }, zoom) {
  if (brushRadius()) return [`${tool}_stroke`, [Number((brushRadius() / zoom).toPrecision(3)), ...path].join(",")];
  if (path.length === 1) return [tool, path.join(",")];
  const [columns, rows] = [0, 1].map((axis) => [path[0][axis], path[path.length - 1][axis]].sort((a, b) => a - b));
  return [tool === "keep" ? "box" : "drop_box", [columns[0], rows[0], columns[1] + 1, rows[1] + 1].join(",")];
}
