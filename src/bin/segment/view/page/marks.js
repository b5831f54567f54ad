/** The marks of a cut-out: what a pointer's way means, and how each is drawn. */

import { chosen, find } from "./dom.js";

/** @import { Point } from "./viewer.js" */
/** @typedef {[string, string]} Mark Its option's name, and its numbers as text. */

const COLORS = { keep: "#1f8a5b", drop: "#c2412d" };

/** @param {Mark} mark Any other is a place for detail. */
export const isOfCutout = ([name]) => name !== "detail";

/**
 * The same mark on the picture at another size.
 * @param {Mark} mark
 * @param {Point} from
 * @param {Point} to
 * @returns {Mark}
 */
export function scaled([name, text], from, to) {
  if (String(from) === String(to)) return [name, text];
  const numbers = text.split(",").map(Number);
  const radius = name.endsWith("stroke") ? numbers.splice(0, 1) : [];
  // A box's far edges lie past its last pixel, and move outwards so that it never becomes empty.
  const isBox = !radius.length && numbers.length === 4;
  const places = numbers.map((place, index) =>
    (isBox && index > 1 ? Math.ceil : Math.floor)(((place + (isBox ? 0 : 0.5)) * to[index % 2]) / from[index % 2]),
  );
  return [name, [...radius.map((own) => Number(((own * to[0]) / from[0]).toPrecision(3))), ...places].join(",")];
}

/** The brush's radius in CSS pixels, or 0 if there is none. */
export const brushRadius = () =>
  chosen("layer") === "cutout" && find("#brush", HTMLInputElement).checked
    ? find("#brush-size", HTMLInputElement).valueAsNumber
    : 0;

/**
 * @param {Point[]} way The pixels that a pointer passed. A click has one.
 * @param {boolean} isOpposite
 * @param {number} zoom
 * @returns {Mark}
 */
export function markOf(way, isOpposite, zoom) {
  const side = (chosen("tool") === "keep") !== isOpposite ? "keep" : "drop";
  if (brushRadius()) return [`${side}_stroke`, [Number((brushRadius() / zoom).toPrecision(3)), ...way].join(",")];
  if (way.length === 1) return [side, way.join(",")];
  const [columns, rows] = [0, 1].map((axis) => [way[0][axis], way[way.length - 1][axis]].sort((a, b) => a - b));
  return ["box", [columns[0], rows[0], columns[1] + 1, rows[1] + 1].join(",")];
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Mark} mark
 * @param {{ zoom: number, toCanvas: (place: Point) => Point }} view
 */
export function paintMark(context, [name, text], view) {
  const numbers = text.split(",").map(Number);
  /** @type {(first: number, offset?: number) => Point} */
  const place = (first, offset = 0.5) => view.toCanvas([numbers[first] + offset, numbers[first + 1] + offset]);
  const color = name.startsWith("drop") ? COLORS.drop : COLORS.keep;
  context.save();
  context.beginPath();
  Object.assign(context, { strokeStyle: color, fillStyle: color, lineWidth: 2, lineCap: "round", lineJoin: "round" });
  if (name === "box" || (name === "detail" && numbers.length === 4)) {
    const [[left, top], [right, bottom]] = [place(0, 0), place(2, 0)];
    context.rect(left, top, right - left, bottom - top);
  } else if (name.endsWith("stroke")) {
    context.moveTo(...place(1, 0.49));
    for (let first = 1; first < numbers.length; first += 2) context.lineTo(...place(first));
    Object.assign(context, { lineWidth: 2 * numbers[0] * view.zoom, globalAlpha: 0.5 });
  } else {
    const [x, y] = place(0);
    context.arc(x, y, 9, 0, 2 * Math.PI);
    context.fill();
    context.moveTo(x - 4, y);
    context.lineTo(x + 4, y);
    if (name !== "drop") {
      context.moveTo(x, y - 4);
      context.lineTo(x, y + 4);
    }
    context.strokeStyle = "white";
  }
  context.stroke();
  context.restore();
}
