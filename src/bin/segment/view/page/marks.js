/**
 * What the user draws on the image: the prompts and strokes of a cut-out, and places to keep in
 * detail. This module rescales them and paints them.
 */

/** @import { Point } from "./viewer.js" */

/**
 * A prompt, a stroke or a place to keep in detail, as an option's name and its value. The value is
 * a list of numbers in image pixels, joined by commas:
 * - "keep" and "drop" are point prompts, with `x,y`.
 * - "box" and "drop_box" are box prompts, with `left,top,right,bottom`. The right and bottom edges
 *   are exclusive.
 * - "keep_stroke" and "drop_stroke" are brush strokes, with `radius,x,y,x,y,…`.
 * - "detail" is a point or a box in which to keep more detail.
 * @typedef {[string, string]} Mark
 */

/** The colours in which marks are painted: red for what is dropped, and green for all others. */
const COLORS = { keep: "#1f8a5b", drop: "#c2412d" };
/** Radius of the disc that shows a point prompt, in CSS pixels. Set by hand. */
const DISC_RADIUS = 9;
/** Half the width of the plus or minus sign on a point prompt, in CSS pixels. Set by hand. */
const SIGN_RADIUS = 4;

/**
 * Returns whether a mark is a prompt or a stroke of the cut-out, and not a place to keep in detail.
 * @param {Mark} mark
 */
export const isCutoutMark = ([name]) => name !== "detail";

/**
 * Returns a mark with its coordinates and brush radius converted to a resized image.
 * @param {Mark} mark
 * @param {Point} from Width and height of the image on which the mark was made.
 * @param {Point} to Width and height of the resized image.
 * @returns {Mark}
 */
export function scaleMark([name, text], from, to) {
  if (String(from) === String(to)) return [name, text];
  const numbers = text.split(",").map(Number);
  const radii = name.endsWith("stroke") ? numbers.splice(0, 1) : [];
  // A box's edges are rounded outwards, so that it never becomes empty. Points scale by their
  // centres.
  const isBox = !radii.length && numbers.length === 4;
  const coordinates = numbers.map((value, index) =>
    (isBox && index > 1 ? Math.ceil : Math.floor)(((value + (isBox ? 0 : 0.5)) * to[index % 2]) / from[index % 2]),
  );
  const scaledRadii = radii.map((radius) => Number(((radius * to[0]) / from[0]).toPrecision(3)));
  return [name, [...scaledRadii, ...coordinates].join(",")];
}

/**
 * Paints a mark on the canvas: a box as an outline, a stroke as a translucent line, and a point as
 * a disc with a plus or minus sign.
 * @param {CanvasRenderingContext2D} context
 * @param {Mark} mark
 * @param {{ zoom: number, toCanvas: (position: Point) => Point }} view Maps the image to the
 *   canvas.
 */
export function paintMark(context, [name, text], view) {
  const numbers = text.split(",").map(Number);
  /**
   * Returns the canvas position of the pixel whose x is `numbers[first]`. An `offset` of 0 gives
   * the pixel's top left corner, and the default gives its centre.
   * @type {(first: number, offset?: number) => Point}
   */
  const position = (first, offset = 0.5) => view.toCanvas([numbers[first] + offset, numbers[first + 1] + offset]);
  const color = name.startsWith("drop") ? COLORS.drop : COLORS.keep;
  context.save();
  context.beginPath();
  Object.assign(context, { strokeStyle: color, fillStyle: color, lineWidth: 2, lineCap: "round", lineJoin: "round" });
  if (name.endsWith("box") || (name === "detail" && numbers.length === 4)) {
    const [[left, top], [right, bottom]] = [position(0, 0), position(2, 0)];
    context.rect(left, top, right - left, bottom - top);
  } else if (name.endsWith("stroke")) {
    // Starting just off the centre gives a stroke of one point some length, so that it is painted.
    context.moveTo(...position(1, 0.49));
    for (let first = 1; first < numbers.length; first += 2) context.lineTo(...position(first));
    Object.assign(context, { lineWidth: 2 * numbers[0] * view.zoom, globalAlpha: 0.5 });
  } else {
    const [x, y] = position(0);
    context.arc(x, y, DISC_RADIUS, 0, 2 * Math.PI);
    context.fill();
    context.moveTo(x - SIGN_RADIUS, y);
    context.lineTo(x + SIGN_RADIUS, y);
    if (name !== "drop") {
      context.moveTo(x, y - SIGN_RADIUS);
      context.lineTo(x, y + SIGN_RADIUS);
    }
    context.strokeStyle = "white";
  }
  context.stroke();
  context.restore();
}
