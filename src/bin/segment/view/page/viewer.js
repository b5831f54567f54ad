/**
 * The canvas, which shows the input to the left of a divider and the result to its right. It
 * handles zooming, panning and drawing with a pointer.
 *
 * Image coordinates are in the image's pixels, and canvas coordinates are in CSS pixels. Both start
 * at the top left corner. The page never holds the whole image: the server renders the visible
 * part.
 */

import { byId, find } from "./dom.js";
import { markFromGesture, paintMark } from "./marks.js";

/** @import { Mark } from "./marks.js" */
/** @import { ViewWindow } from "./server.js" */

/**
 * A pair of numbers, usually x and y, or a width and a height.
 * @typedef {[number, number]} Point
 */

/**
 * Pixels that the server rendered, and the part of the image that they cover.
 * @typedef {{ window: ViewWindow, bitmap: ImageBitmap }} Layer
 */

/**
 * The functions through which the viewer reports what the user does on the canvas.
 * @typedef {object} ViewerListeners
 * @property {() => void} onViewChange Called after a zoom, a pan or a change of the canvas's size.
 * @property {(pixel: Point | null) => void} onHover Called with the image pixel that the user
 *   points at, or with null if the pointer is off the image.
 * @property {(mark: Mark) => void} onMark Called when the user has finished a prompt or a stroke.
 */

/** The largest zoom, in CSS pixels per image pixel. Set by hand. */
const MAX_ZOOM = 32;
/** The lowest zoom for fitting an image. It keeps the zoom positive on a very small canvas. */
const MIN_FITTING_ZOOM = 1e-4;
/** The gap between a fitted image and the edges of the canvas, in CSS pixels. Set by hand. */
const MARGIN = 16;
/**
 * The distance in CSS pixels that a pressed pointer must travel for a click to become a drag, and
 * between two points of a stroke. Larger forgives more jitter, but coarsens strokes. Set by hand.
 */
const DRAG_THRESHOLD = 4;
/** How far an arrow key pans the image, in CSS pixels. Set by hand. */
const KEY_STEP = 20;
/** How far an arrow key pans the image while Shift is held, in CSS pixels. Set by hand. */
const FINE_KEY_STEP = 2;
/** How far an arrow key moves the divider, as a fraction of the canvas's width. Set by hand. */
const DIVIDER_KEY_STEP = 0.05;
/** The wheel's `deltaY` that doubles or halves the zoom. Larger zooms more slowly. Set by hand. */
const WHEEL_PER_DOUBLING = 300;
/** The most `deltaY` that counts in one wheel event. Larger allows bigger jumps. Set by hand. */
const MAX_WHEEL_DELTA = 200;
/**
 * The most pixels that the server is asked to render. A larger canvas gets less than the screen's
 * resolution. A larger value is sharper on such a canvas, but slower to update. Set by hand.
 */
const MAX_RENDERED_PIXELS = 4e6;
/**
 * The direction of each arrow key, as a unit step in x and y.
 * @type {Record<string, Point>}
 */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Limits a value to the range from `low` to `high`.
 * @type {(value: number, low: number, high: number) => number}
 */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
/**
 * Builds a point by calling `coordinate` with 0 for x and with 1 for y.
 * @type {(coordinate: (axis: number) => number) => Point}
 */
const point = (coordinate) => [coordinate(0), coordinate(1)];

/** Side of one square of the chequerboard behind transparent pixels, in CSS pixels. */
const SQUARE = 8;
/** A tile of 2×2 white and grey squares, which is repeated behind transparent pixels. */
const CHEQUERBOARD = Object.assign(document.createElement("canvas"), { width: 2 * SQUARE, height: 2 * SQUARE });
/** The drawing context with which the chequerboard's tile is filled, once. */
const tile = CHEQUERBOARD.getContext("2d");
for (const [index, fillStyle] of ["#ffffff", "#e0e0e0", "#e0e0e0", "#ffffff"].entries())
  if (tile) Object.assign(tile, { fillStyle }).fillRect((index % 2) * SQUARE, (index >> 1) * SQUARE, SQUARE, SQUARE);

/**
 * The canvas with its zoom buttons and divider. It paints the layers and marks that it is given.
 */
export class Viewer {
  /** The page's canvas element. */
  canvas = find("canvas", HTMLCanvasElement);
  /**
   * The image's width and height, or null while no image is open.
   * @type {Point | null}
   */
  imageSize = null;
  /**
   * The position in the image that lies at the centre of the canvas.
   * @type {Point}
   */
  centre = [0, 0];
  /** The magnification, in CSS pixels per image pixel. */
  zoom = 1;
  /**
   * Whether the image is fitted to the canvas, and so is fitted again when the canvas is resized.
   */
  isFitted = true;
  /** The fraction of the canvas's width, from the left, that shows the input and not the result. */
  divider = 0;
  /**
   * The latest renderings of the input and of the result.
   * @type {{ input?: Layer, result?: Layer }}
   */
  layers = {};
  /**
   * The CSS colour behind the result's transparent pixels, or null for a chequerboard.
   * @type {string | null}
   */
  background = null;
  /**
   * The marks to paint over the image. Null turns marking off, so that a drag pans the image.
   * @type {Mark[] | null}
   */
  marks = null;
  /**
   * The click or drag that is making a mark: the image pixels so far, and whether Shift was held.
   * @type {{ path: Point[], isInverted: boolean } | null}
   */
  gesture = null;
  /**
   * The canvas position of each pointer that is pressed, by its id. Two pointers are a pinch.
   * @type {Map<number, Point>}
   */
  pointers = new Map();
  /**
   * CSS pixels that the pointer has travelled since it was pressed, or last extended the gesture.
   */
  dragDistance = 0;

  /**
   * Attaches to the page's canvas, divider and zoom buttons.
   * @param {ViewerListeners} listeners
   */
  constructor(listeners) {
    this.listeners = listeners;
    new ResizeObserver(() => (this.isFitted ? this.fit() : this.viewChanged())).observe(this.canvas);
    this.listenToPointers();
    this.listenToKeys();
    this.listenToDivider();
    byId("zoom-in").addEventListener("click", () => this.zoomBy(Math.SQRT2));
    byId("zoom-out").addEventListener("click", () => this.zoomBy(Math.SQRT1_2));
    byId("zoom-fit").addEventListener("click", () =>
      this.isFitted ? this.zoomBy(1 / devicePixelRatio / this.zoom) : this.fit(),
    );
  }

  /**
   * The canvas's width and height, in CSS pixels.
   * @returns {Point}
   */
  get canvasSize() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  /** The zoom at which the whole image just fits in the canvas, with a margin. */
  get fittingZoom() {
    const size = this.imageSize ?? [1, 1];
    const zooms = point((axis) => (this.canvasSize[axis] - 2 * MARGIN) / size[axis]);
    return clamp(Math.min(...zooms), MIN_FITTING_ZOOM, MAX_ZOOM);
  }

  /**
   * Converts a position from canvas coordinates to image coordinates.
   * @param {Point} position
   */
  toImage(position) {
    return point((axis) => this.centre[axis] + (position[axis] - this.canvasSize[axis] / 2) / this.zoom);
  }

  /**
   * Converts a position from image coordinates to canvas coordinates.
   * @param {Point} position
   */
  toCanvas(position) {
    return point((axis) => this.canvasSize[axis] / 2 + (position[axis] - this.centre[axis]) * this.zoom);
  }

  /**
   * Returns the image pixel at a position on the canvas, or null if that is outside the image.
   * @param {Point} [position] The default is the centre of the canvas.
   */
  pixelAt(position = point((axis) => this.canvasSize[axis] / 2)) {
    const pixel = point((axis) => Math.floor(this.toImage(position)[axis]));
    return pixel.every((index, axis) => index >= 0 && index < (this.imageSize?.[axis] ?? 0)) ? pixel : null;
  }

  /**
   * The visible part of the image and the resolution to render it at, or null if no image is open.
   * @returns {ViewWindow | null}
   */
  get window() {
    const { imageSize, canvasSize } = this;
    if (!imageSize) return null;
    const density = Math.min(devicePixelRatio, Math.sqrt(MAX_RENDERED_PIXELS / (canvasSize[0] * canvasSize[1])));
    const scale = 1 / (this.zoom * density);
    const corner = point((axis) => Math.max(this.toImage([0, 0])[axis], 0));
    const end = point((axis) => Math.min(this.toImage(canvasSize)[axis], imageSize[axis]));
    return { corner, scale, size: point((axis) => Math.max(Math.round((end[axis] - corner[axis]) / scale), 1)) };
  }

  /**
   * Clears the canvas and fits the view to a new image.
   * @param {Point | null} size The image's width and height, or null while they are not yet known.
   */
  open(size) {
    this.imageSize = size;
    this.layers = {};
    for (const id of ["zoom", "divider"]) byId(id).hidden = !size;
    this.fit();
  }

  /** Centres the image, and zooms so that all of it is visible. */
  fit() {
    this.zoom = this.fittingZoom;
    this.centre = point((axis) => (this.imageSize?.[axis] ?? 0) / 2);
    this.viewChanged(true);
  }

  /**
   * Multiplies the zoom by a factor, within the zoom's limits.
   * @param {number} factor
   * @param {Point} [anchor] The canvas position that stays still. The default is the centre.
   */
  zoomBy(factor, anchor = point((axis) => this.canvasSize[axis] / 2)) {
    const before = this.toImage(anchor);
    this.zoom = clamp(this.zoom * factor, Math.min(this.fittingZoom / 2, 1 / devicePixelRatio), MAX_ZOOM);
    this.panBy(point((axis) => this.toCanvas(before)[axis] - anchor[axis]));
  }

  /**
   * Moves the view over the image, but never so far that the canvas's centre leaves the image.
   * @param {Point} step The distance to the right and downwards, in CSS pixels.
   */
  panBy(step) {
    this.centre = point((axis) =>
      clamp(this.centre[axis] + step[axis] / this.zoom, 0, (this.imageSize?.[axis] ?? 1) - 0.5),
    );
    this.viewChanged();
  }

  /**
   * Updates the zoom's label, repaints and tells the listener, after a zoom, a pan or a resize.
   * @param {boolean} [isFitted] Whether the new view is the one that fits the whole image.
   */
  viewChanged(isFitted = false) {
    this.isFitted = isFitted;
    byId("zoom-fit").textContent = `${Math.round(100 * this.zoom * devicePixelRatio)}%`;
    this.paint();
    this.listeners.onViewChange();
  }

  /**
   * Replaces the rendering of the input or of the result, and repaints.
   * @param {"input" | "result"} name
   * @param {ViewWindow} window The part of the image that the pixels cover.
   * @param {Uint8ClampedArray<ArrayBuffer>} pixels RGBA samples, row by row.
   * @param {AbortSignal} signal If it is aborted meanwhile, this throws and changes nothing.
   */
  async setLayer(name, window, pixels, signal) {
    const bitmap = await createImageBitmap(new ImageData(pixels, window.size[0]));
    signal.throwIfAborted();
    this.layers[name]?.bitmap.close();
    this.layers[name] = { window, bitmap };
    this.paint();
  }

  /**
   * Moves the divider between the input and the result, and repaints.
   * @param {number} fraction From 0 for the canvas's left edge to 1 for its right edge.
   */
  setDivider(fraction) {
    this.divider = clamp(fraction, 0, 1);
    // The handle is 24 pixels wide, and must stay within reach at either edge.
    byId("divider").style.left = `clamp(12px, ${100 * this.divider}%, 100% - 12px)`;
    byId("divider").ariaValueNow = String(Math.round(100 * this.divider));
    this.paint();
  }

  /** Repaints the canvas from the stored layers and marks, without asking the server. */
  paint() {
    const [width, height] = this.canvasSize;
    // Setting the size also clears the canvas.
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    const context = this.canvas.getContext("2d");
    if (!context) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingEnabled = false;
    const { input, result } = this.layers;
    const split = result ? Math.round(this.divider * width) : width;
    const chequerboard = context.createPattern(CHEQUERBOARD, "repeat") ?? "white";
    this.paintLayer(context, input, [0, split], chequerboard);
    this.paintLayer(context, result, [split, width], this.background ?? chequerboard);
    // A finished stroke is left out, since the result itself shows it.
    for (const mark of this.marks ?? []) if (!mark[0].endsWith("stroke")) paintMark(context, mark, this);
    if (this.gesture) paintMark(context, markFromGesture(this.gesture.path, this.gesture.isInverted, this.zoom), this);
  }

  /**
   * Paints a layer at the current zoom and position, clipped to a vertical strip of the canvas.
   * @param {CanvasRenderingContext2D} context
   * @param {Layer | undefined} layer
   * @param {Point} strip The strip's left and right edges, in CSS pixels.
   * @param {string | CanvasPattern} background The fill behind transparent pixels.
   */
  paintLayer(context, layer, [left, right], background) {
    if (!layer) return;
    const { corner, scale, size } = layer.window;
    context.save();
    context.beginPath();
    context.rect(left, 0, right - left, this.canvasSize[1]);
    context.clip();
    const [start, extent] = [this.toCanvas(corner), point((axis) => size[axis] * scale * this.zoom)];
    context.fillStyle = background;
    context.fillRect(...start, ...extent);
    context.drawImage(layer.bitmap, ...start, ...extent);
    context.restore();
  }

  /**
   * Appends the image pixel nearest to a canvas position to the gesture, if there is one.
   * @param {Point} position
   */
  extendGesture(position) {
    const pixel = point((axis) =>
      clamp(Math.floor(this.toImage(position)[axis]), 0, (this.imageSize?.[axis] ?? 1) - 1),
    );
    this.gesture?.path.push(pixel);
    this.paint();
  }

  /** Makes the mouse, a pen and fingers pan, zoom, hover and draw marks on the canvas. */
  listenToPointers() {
    const { canvas, pointers, listeners } = this;
    /**
     * Returns the position of an event in canvas coordinates.
     * @type {(event: MouseEvent) => Point}
     */
    const positionOf = (event) => [event.offsetX, event.offsetY];
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, positionOf(event));
      // A second finger starts a pinch, which must not end as a click.
      this.dragDistance = pointers.size > 1 ? DRAG_THRESHOLD : 0;
      const makesMark = this.marks && event.button === 0 && pointers.size === 1;
      this.gesture = makesMark ? { path: [], isInverted: event.shiftKey } : null;
      this.extendGesture(positionOf(event));
    });
    canvas.addEventListener("pointermove", (event) => {
      const from = pointers.get(event.pointerId);
      const to = positionOf(event);
      if (!from) return listeners.onHover(this.pixelAt(to));
      const other = [...pointers.values()].find((position) => position !== from);
      /**
       * Returns the Euclidean distance between two points.
       * @type {(a: Point, b: Point) => number}
       */
      const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
      pointers.set(event.pointerId, to);
      this.dragDistance += distance(from, to);
      if (other) {
        // In a pinch, the image position midway between the two fingers stays midway between them.
        const midpoint = this.toImage(point((axis) => (from[axis] + other[axis]) / 2));
        this.zoomBy(distance(to, other) / Math.max(distance(from, other), 1), other);
        this.panBy(point((axis) => this.toCanvas(midpoint)[axis] - (to[axis] + other[axis]) / 2));
      } else if (this.dragDistance < DRAG_THRESHOLD) return;
      else if (this.gesture) {
        this.dragDistance = 0;
        this.extendGesture(to);
      } else this.panBy(point((axis) => from[axis] - to[axis]));
    });
    canvas.addEventListener("pointerup", (event) => {
      const { gesture } = this;
      const pixel = this.pixelAt(positionOf(event));
      if (gesture && gesture.path.length > 1 && this.dragDistance) this.extendGesture(positionOf(event));
      this.gesture = null;
      if (!pointers.delete(event.pointerId)) return;
      if (gesture && (pixel || gesture.path.length > 1))
        listeners.onMark(markFromGesture(gesture.path, gesture.isInverted, this.zoom));
      else if (this.dragDistance < DRAG_THRESHOLD) listeners.onHover(pixel);
      this.paint();
    });
    canvas.addEventListener("pointercancel", (event) => {
      pointers.delete(event.pointerId);
      this.gesture = null;
    });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    // A finger leaves as soon as it is lifted, and the measurements that it tapped for must stay.
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "touch" || listeners.onHover(null));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      const delta = clamp(event.deltaY, -MAX_WHEEL_DELTA, MAX_WHEEL_DELTA);
      this.zoomBy(2 ** (-delta / WHEEL_PER_DOUBLING), positionOf(event));
    });
  }

  /** Makes the arrow keys pan, "+" and "-" zoom, and "0" fit, while the canvas has the focus. */
  listenToKeys() {
    this.canvas.addEventListener("keydown", (event) => {
      const arrow = ARROWS[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (arrow) this.panBy(point((axis) => arrow[axis] * (event.shiftKey ? FINE_KEY_STEP : KEY_STEP)));
      else if (event.key === "+" || event.key === "=") this.zoomBy(Math.SQRT2);
      else if (event.key === "-") this.zoomBy(Math.SQRT1_2);
      else if (event.key === "0") this.fit();
      else return;
      event.preventDefault();
      this.listeners.onHover(this.pixelAt());
    });
  }

  /** Lets the user drag the divider, or move it with the arrow keys, Home and End. */
  listenToDivider() {
    const divider = byId("divider");
    divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
    divider.addEventListener("pointermove", (event) => {
      const { left, width } = this.canvas.getBoundingClientRect();
      if (divider.hasPointerCapture(event.pointerId)) this.setDivider((event.clientX - left) / width);
    });
    divider.addEventListener("keydown", (event) => {
      /** @type {Record<string, number>} */
      const steps = { ArrowLeft: -DIVIDER_KEY_STEP, ArrowRight: DIVIDER_KEY_STEP, Home: -1, End: 1 };
      if (event.key in steps) this.setDivider(this.divider + steps[event.key]);
    });
  }
}
