/** What a pointer or the keyboard does on the canvas: it pans, zooms, points at pixels and draws marks. */

import { brushRadius, chosenTool, markFromGesture, showBrush } from "./tools.js";
import { clamp, point } from "./viewer.js";

/** @import { Mark } from "./marks.js" */
/** @import { Gesture } from "./tools.js" */
/** @import { Point, Viewer } from "./viewer.js" */

/**
 * The distance in CSS pixels that a pressed pointer may slip and still click. Larger forgives a
 * shakier hand, but needs a higher zoom for a small box. Set by hand.
 */
const CLICK_SLIP = 12;
/** The distance in CSS pixels between two points of a stroke. Larger coarsens strokes. Set by hand. */
const STROKE_STEP = 4;
/** The longest pause between the clicks of a double click, in milliseconds. It is Windows' default. */
const DOUBLE_CLICK_MS = 500;
/** How far an arrow key pans the image, in CSS pixels. Set by hand. */
const KEY_STEP = 20;
/** How far an arrow key pans the image while Shift is held, in CSS pixels. Set by hand. */
const FINE_KEY_STEP = 2;
/** The wheel's `deltaY` that doubles or halves the zoom. Larger zooms more slowly. Set by hand. */
const WHEEL_PER_DOUBLING = 300;
/** The most `deltaY` that counts in one wheel event. Larger allows bigger jumps. Set by hand. */
const MAX_WHEEL_DELTA = 200;
/**
 * The direction of each arrow key, as a unit step in x and y.
 * @type {Record<string, Point>}
 */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Returns the Euclidean distance between two points.
 * @type {(a: Point, b: Point) => number}
 */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
/**
 * Returns the position of an event in canvas coordinates.
 * @type {(event: MouseEvent) => Point}
 */
const positionOf = (event) => [event.offsetX, event.offsetY];

/** The listeners of the canvas, which move the view and report marks. */
export class Gestures {
  /**
   * The click or drag that is making a mark.
   * @type {Gesture | null}
   */
  gesture = null;
  /**
   * The canvas position of each pointer that is pressed, by its id. Two pointers are a pinch.
   * @type {Map<number, Point>}
   */
  pointers = new Map();
  /**
   * The canvas position at which the pointer was pressed, or last extended the gesture.
   * @type {Point}
   */
  anchor = [0, 0];
  /**
   * The tool, the canvas position and the time of the latest click that made a mark.
   * @type {{ tool: string, position: Point, time: number } | null}
   */
  lastClick = null;

  /**
   * Attaches to the viewer's canvas.
   * @param {Viewer} viewer
   * @param {(pixel: Point | null) => void} onHover Called with the image pixel that the user points
   *   at, or with null if the pointer is off the image.
   * @param {(mark: Mark) => void} onMark Called when the user has finished a prompt or a stroke.
   */
  constructor(viewer, onHover, onMark) {
    this.viewer = viewer;
    this.onHover = onHover;
    this.onMark = onMark;
    const { canvas } = viewer;
    canvas.addEventListener("pointerdown", (event) => this.press(event));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.release(event));
    canvas.addEventListener("pointercancel", () => this.cancel());
    canvas.addEventListener("pointerleave", (event) => {
      showBrush();
      // A finger leaves as soon as it is lifted, and the measurements that it tapped for must stay.
      if (event.pointerType !== "touch") onHover(null);
    });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const delta = clamp(event.deltaY, -MAX_WHEEL_DELTA, MAX_WHEEL_DELTA);
      viewer.zoomBy(2 ** (-delta / WHEEL_PER_DOUBLING), positionOf(event));
    });
    canvas.addEventListener("keydown", (event) => this.onKey(event));
    canvas.addEventListener("blur", () => this.setGesture(null));
    document.addEventListener("keydown", (event) => event.key === "Escape" && this.cancel());
  }

  /**
   * Replaces the gesture under way, and paints the mark that it would make.
   * @param {Gesture | null} gesture
   */
  setGesture(gesture) {
    this.gesture = gesture;
    this.viewer.unfinishedMark = gesture && markFromGesture(gesture, this.viewer.zoom);
    this.viewer.paint();
  }

  /**
   * Appends the image pixel nearest to a canvas position to the gesture, if there is one.
   * @param {Point} [position] The default is the centre of the canvas.
   */
  extend(position) {
    const { gesture, viewer } = this;
    if (gesture) this.setGesture({ ...gesture, path: [...gesture.path, viewer.nearestPixel(position)] });
  }

  /** Ends the gesture under way, and reports its mark. */
  finish() {
    const mark = this.viewer.unfinishedMark;
    this.setGesture(null);
    if (mark) this.onMark(mark);
  }

  /** Ends any drag without a mark. Its pointer does nothing more until it is pressed again. */
  cancel() {
    this.pointers.clear();
    this.setGesture(null);
  }

  /**
   * Starts a gesture, a pan or a pinch.
   * @param {PointerEvent} event
   */
  press(event) {
    const { viewer, pointers } = this;
    viewer.canvas.setPointerCapture(event.pointerId);
    this.anchor = positionOf(event);
    pointers.set(event.pointerId, this.anchor);
    const makesMark = viewer.marks && event.button === 0 && pointers.size === 1;
    this.setGesture(makesMark ? { tool: chosenTool(event.shiftKey), path: [viewer.nearestPixel(this.anchor)] } : null);
  }

  /**
   * Follows a pointer that hovers, pinches, pans or draws.
   * @param {PointerEvent} event
   */
  move(event) {
    const { viewer, pointers, gesture } = this;
    const [from, to] = [pointers.get(event.pointerId), positionOf(event)];
    showBrush(to);
    if (!from) return this.onHover(viewer.pixelAt(to));
    const other = [...pointers.values()].find((position) => position !== from);
    pointers.set(event.pointerId, to);
    if (other) {
      // In a pinch, the image position midway between the two fingers stays midway between them.
      const midpoint = viewer.toImage(point((axis) => (from[axis] + other[axis]) / 2));
      viewer.zoomBy(distance(to, other) / Math.max(distance(from, other), 1), other);
      viewer.panBy(point((axis) => viewer.toCanvas(midpoint)[axis] - (to[axis] + other[axis]) / 2));
    } else if (!gesture) viewer.panBy(point((axis) => from[axis] - to[axis]));
    else if (distance(this.anchor, to) >= (brushRadius() || gesture.path.length > 1 ? STROKE_STEP : CLICK_SLIP)) {
      this.anchor = to;
      this.extend(to);
    }
  }

  /**
   * Ends a drag or a click. A click beside the image makes no mark, nor does the second of a double
   * click.
   * @param {PointerEvent} event
   */
  release(event) {
    const { viewer, gesture, anchor, lastClick } = this;
    const position = positionOf(event);
    if (!this.pointers.delete(event.pointerId)) return;
    if (!gesture) return this.onHover(viewer.pixelAt(position));
    if (gesture.path.length > 1) {
      if (distance(anchor, position)) this.extend(position);
      return this.finish();
    }
    const isRepeat =
      lastClick?.tool === gesture.tool &&
      event.timeStamp - lastClick.time < DOUBLE_CLICK_MS &&
      distance(lastClick.position, anchor) < CLICK_SLIP;
    this.lastClick = { tool: gesture.tool, position: anchor, time: event.timeStamp };
    if (isRepeat || !viewer.pixelAt(anchor)) this.setGesture(null);
    else this.finish();
  }

  /**
   * Handles a key on the canvas, whose centre stands for the pointer. The arrows pan, "+" and "-"
   * zoom, and "0" fits. K and D click, and Enter or the space bar starts and ends a drag.
   * @param {KeyboardEvent} event
   */
  onKey(event) {
    const { viewer } = this;
    const [key, arrow] = [event.key.toLowerCase(), ARROWS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey || !viewer.imageSize) return;
    const path = [viewer.nearestPixel()];
    if (arrow) {
      viewer.panBy(point((axis) => arrow[axis] * (event.shiftKey ? FINE_KEY_STEP : KEY_STEP)));
      this.extend();
    } else if (key === "+" || key === "=") viewer.zoomBy(Math.SQRT2);
    else if (key === "-") viewer.zoomBy(Math.SQRT1_2);
    else if (key === "0") viewer.fit();
    else if (event.repeat) return;
    else if (key === "k" || key === "d")
      this.onMark(markFromGesture({ tool: key === "k" ? "keep" : "drop", path }, viewer.zoom));
    else if (key !== "enter" && key !== " ") return;
    else if (this.gesture) this.finish();
    else if (viewer.marks) this.setGesture({ tool: chosenTool(event.shiftKey), path });
    event.preventDefault();
    showBrush();
    this.onHover(viewer.pixelAt());
  }
}
