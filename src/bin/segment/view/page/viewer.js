/**
 * The canvas, which shows the input to the left of a divider and the result to its right. It
 * can be zoomed and panned.
 *
 * Image coordinates are in the image's pixels, and canvas coordinates are in CSS pixels. Both start
 * at the top left corner. The page never holds the whole image: the server renders the visible
 * part.
 */

import { byId, find } from "./dom.js";
import { paintMark } from "./marks.js";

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

/** The largest zoom, in CSS pixels per image pixel. Set by hand. */
const MAX_ZOOM = 32;
/** The lowest zoom for fitting an image. It keeps the zoom positive on a very small canvas. */
const MIN_FITTING_ZOOM = 1e-4;
/** The gap between a fitted image and the edges of the canvas, in CSS pixels. Set by hand. */
const MARGIN = 16;
/** The divider's initial position, as a fraction of the canvas's width. Set by hand. */
const DIVIDER_START = 0.42;
/** How far an arrow key moves the divider, as a fraction of the canvas's width. Set by hand. */
const DIVIDER_KEY_STEP = 0.05;
/**
 * The most pixels that the server is asked to render. A larger canvas gets less than the screen's
 * resolution. A larger value is sharper on such a canvas, but slower to update. Set by hand.
 */
const MAX_RENDERED_PIXELS = 4e6;

/**
 * Limits a value to the range from `low` to `high`.
 * @type {(value: number, low: number, high: number) => number}
 */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
/**
 * Builds a point by calling `coordinate` with 0 for x and with 1 for y.
 * @type {(coordinate: (axis: number) => number) => Point}
 */
export const point = (coordinate) => [coordinate(0), coordinate(1)];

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
   * The width and height of the picture on show, or null while no image is open.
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
  /** Whether the input shows beside the result. If not, it shows only while there is no result. */
  hasDivider = false;
  /**
   * The latest renderings of the input and of the result.
   * @type {{ input?: Layer, result?: Layer }}
   */
  layers = {};
  /**
   * The marks to paint over the image. Null turns marking off, so that a drag pans the image.
   * @type {Mark[] | null}
   */
  marks = null;
  /**
   * The mark that a click or a drag is making.
   * @type {Mark | null}
   */
  unfinishedMark = null;

  /**
   * Attaches to the page's canvas, divider and zoom buttons.
   * @param {() => void} onViewChange Called after a zoom, a pan or a change of the canvas's size.
   */
  constructor(onViewChange) {
    this.onViewChange = onViewChange;
    new ResizeObserver(() => (this.isFitted ? this.fit() : this.viewChanged())).observe(this.canvas);
    this.setDivider(DIVIDER_START);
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
   * Returns the image pixel that is nearest to a position on the canvas.
   * @param {Point} [position] The default is the centre of the canvas.
   */
  nearestPixel(position = point((axis) => this.canvasSize[axis] / 2)) {
    return point((axis) => clamp(Math.floor(this.toImage(position)[axis]), 0, (this.imageSize?.[axis] ?? 1) - 1));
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
    byId("zoom").hidden = !size;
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
    this.onViewChange();
  }

  /**
   * Replaces the rendering of the input or of the result, and repaints.
   * @param {"input" | "result"} name
   * @param {ViewWindow} window The part of the image that the pixels cover.
   * @param {ImageBitmapSource} pixels
   * @param {AbortSignal} signal If it is aborted meanwhile, this throws and changes nothing.
   */
  async setLayer(name, window, pixels, signal) {
    const bitmap = await createImageBitmap(pixels);
    signal.throwIfAborted();
    this.layers[name]?.bitmap.close();
    this.layers[name] = { window, bitmap };
    this.paint();
  }

  /** Removes the rendering of the result, so that the input shows everywhere. */
  removeResult() {
    this.layers.result?.bitmap.close();
    this.layers.result = undefined;
    this.paint();
  }

  /**
   * Sets whether the result shares the canvas with the input, or has all of it.
   * @param {boolean} hasDivider
   */
  showDivider(hasDivider) {
    this.hasDivider = hasDivider;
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
    byId("divider").hidden = !(this.hasDivider && result);
    const split = result ? Math.round(Number(this.hasDivider) * this.divider * width) : width;
    this.paintLayer(context, input, [0, split]);
    this.paintLayer(context, result, [split, width]);
    // A finished stroke is left out, since the result itself shows it.
    for (const mark of this.marks ?? []) if (!mark[0].endsWith("stroke")) paintMark(context, mark, this);
    if (this.unfinishedMark) paintMark(context, this.unfinishedMark, this);
  }

  /**
   * Paints a layer at the current zoom and position, clipped to a vertical strip of the canvas.
   * @param {CanvasRenderingContext2D} context
   * @param {Layer | undefined} layer
   * @param {Point} strip The strip's left and right edges, in CSS pixels.
   */
  paintLayer(context, layer, [left, right]) {
    if (!layer) return;
    const { corner, scale, size } = layer.window;
    context.save();
    context.beginPath();
    context.rect(left, 0, right - left, this.canvasSize[1]);
    context.clip();
    const [start, extent] = [this.toCanvas(corner), point((axis) => size[axis] * scale * this.zoom)];
    context.fillStyle = context.createPattern(CHEQUERBOARD, "repeat") ?? "white";
    context.fillRect(...start, ...extent);
    context.drawImage(layer.bitmap, ...start, ...extent);
    context.restore();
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
