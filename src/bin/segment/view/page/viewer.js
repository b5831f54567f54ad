/** The canvas: zoom, pan, the divider, and the pointer. */

import { byId, find } from "./dom.js";
import { markOf, paintMark } from "./marks.js";

/** @import { Mark } from "./marks.js" */
/** @import { ViewWindow } from "./server.js" */
/** @typedef {[number, number]} Point */
/** @typedef {{ window: ViewWindow, bitmap: ImageBitmap }} Layer */
/**
 * @typedef {object} Listeners
 * @property {() => void} moved
 * @property {(pixel: Point | null) => void} pointed
 * @property {(mark: Mark) => void} marked
 */

const MOST_ZOOM = 32;
/** These are in CSS pixels. */
const MARGIN = 16;
const DRAG_FROM = 4;
const KEY_STEP = 20;
/** A larger view is drawn coarser, so that a change still shows at once. */
const MOST_SCREEN_PIXELS = 4e6;
/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
/** @type {(along: (axis: number) => number) => Point} */
const point = (along) => [along(0), along(1)];

/** Two light and two darker squares of this side. */
const CHEQUER = 8;
const CHEQUERS = Object.assign(document.createElement("canvas"), { width: 2 * CHEQUER, height: 2 * CHEQUER });
const tile = CHEQUERS.getContext("2d");
for (const [square, fillStyle] of ["#ffffff", "#e0e0e0", "#e0e0e0", "#ffffff"].entries())
  if (tile)
    Object.assign(tile, { fillStyle }).fillRect((square % 2) * CHEQUER, (square >> 1) * CHEQUER, CHEQUER, CHEQUER);

export class Viewer {
  canvas = find("canvas", HTMLCanvasElement);
  /** @type {Point | null} The picture's. */
  size = null;
  /** @type {Point} The place in the picture that is at the canvas's centre. */
  centre = [0, 0];
  /** CSS pixels for each of the picture's. */
  zoom = 1;
  isFitted = true;
  /** The share of the canvas that shows the input. */
  divider = 0;
  /** @type {{ input?: Layer, result?: Layer }} */
  layers = {};
  /** @type {string | null} The colour that the result lies on. Otherwise a chequerboard shows through. */
  background = null;
  /** @type {Mark[] | null} Those to show, while the pointer makes marks. */
  marks = null;
  /** @type {{ way: Point[], isOpposite: boolean } | null} The mark that is being made. */
  gesture = null;
  /** @type {Map<number, Point>} */
  pointers = new Map();
  dragged = 0;

  /** @param {Listeners} listeners */
  constructor(listeners) {
    this.listeners = listeners;
    new ResizeObserver(() => (this.isFitted ? this.fit() : this.moved())).observe(this.canvas);
    this.listenToPointers();
    this.listenToKeys();
    this.listenToDivider();
    byId("zoom-in").addEventListener("click", () => this.zoomBy(Math.SQRT2));
    byId("zoom-out").addEventListener("click", () => this.zoomBy(Math.SQRT1_2));
    byId("zoom-fit").addEventListener("click", () =>
      this.isFitted ? this.zoomBy(1 / devicePixelRatio / this.zoom) : this.fit(),
    );
  }

  /** @returns {Point} */
  get extent() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get fittingZoom() {
    const size = this.size ?? [1, 1];
    return clamp(Math.min(...point((axis) => (this.extent[axis] - 2 * MARGIN) / size[axis])), 1e-4, MOST_ZOOM);
  }

  /** @param {Point} place On the canvas. */
  toPicture(place) {
    return point((axis) => this.centre[axis] + (place[axis] - this.extent[axis] / 2) / this.zoom);
  }

  /** @param {Point} place In the picture. */
  toCanvas(place) {
    return point((axis) => this.extent[axis] / 2 + (place[axis] - this.centre[axis]) * this.zoom);
  }

  /** @param {Point} [place] On the canvas, and by default its centre. */
  pixelAt(place = point((axis) => this.extent[axis] / 2)) {
    const pixel = point((axis) => Math.floor(this.toPicture(place)[axis]));
    return pixel.every((index, axis) => index >= 0 && index < (this.size?.[axis] ?? 0)) ? pixel : null;
  }

  /** @returns {ViewWindow | null} The part of the picture that is in view. */
  get window() {
    const { size, extent } = this;
    if (!size) return null;
    const density = Math.min(devicePixelRatio, Math.sqrt(MOST_SCREEN_PIXELS / (extent[0] * extent[1])));
    const scale = 1 / (this.zoom * density);
    const corner = point((axis) => Math.max(this.toPicture([0, 0])[axis], 0));
    const end = point((axis) => Math.min(this.toPicture(extent)[axis], size[axis]));
    return { corner, scale, size: point((axis) => Math.max(Math.round((end[axis] - corner[axis]) / scale), 1)) };
  }

  /** @param {Point | null} size */
  open(size) {
    this.size = size;
    this.layers = {};
    for (const id of ["zoom", "divider"]) byId(id).hidden = !size;
    this.fit();
  }

  fit() {
    this.zoom = this.fittingZoom;
    this.centre = point((axis) => (this.size?.[axis] ?? 0) / 2);
    this.moved(true);
  }

  /**
   * @param {number} factor
   * @param {Point} [fixed] The place on the canvas that stays.
   */
  zoomBy(factor, fixed = point((axis) => this.extent[axis] / 2)) {
    const before = this.toPicture(fixed);
    this.zoom = clamp(this.zoom * factor, Math.min(this.fittingZoom / 2, 1 / devicePixelRatio), MOST_ZOOM);
    this.panBy(point((axis) => this.toCanvas(before)[axis] - fixed[axis]));
  }

  /** @param {Point} step On the canvas. */
  panBy(step) {
    this.centre = point((axis) => clamp(this.centre[axis] + step[axis] / this.zoom, 0, (this.size?.[axis] ?? 1) - 0.5));
    this.moved();
  }

  moved(isFitted = false) {
    this.isFitted = isFitted;
    byId("zoom-fit").textContent = `${Math.round(100 * this.zoom * devicePixelRatio)}%`;
    this.paint();
    this.listeners.moved();
  }

  /**
   * @param {"input" | "result"} name
   * @param {ViewWindow} window
   * @param {Uint8ClampedArray<ArrayBuffer>} pixels
   * @param {AbortSignal} signal
   */
  async setLayer(name, window, pixels, signal) {
    const bitmap = await createImageBitmap(new ImageData(pixels, window.size[0]));
    signal.throwIfAborted();
    this.layers[name]?.bitmap.close();
    this.layers[name] = { window, bitmap };
    this.paint();
  }

  /** @param {number} share */
  setDivider(share) {
    this.divider = clamp(share, 0, 1);
    byId("divider").style.left = `clamp(12px, ${100 * this.divider}%, 100% - 12px)`;
    byId("divider").ariaValueNow = String(Math.round(100 * this.divider));
    this.paint();
  }

  paint() {
    const [width, height] = this.extent;
    // Setting the size also clears it.
    this.canvas.width = Math.round(width * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    const context = this.canvas.getContext("2d");
    if (!context) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingEnabled = false;
    const { input, result } = this.layers;
    const split = result ? Math.round(this.divider * width) : width;
    const chequers = context.createPattern(CHEQUERS, "repeat") ?? "white";
    this.paintLayer(context, input, [0, split], chequers);
    this.paintLayer(context, result, [split, width], this.background ?? chequers);
    // A finished stroke shows in the result itself.
    for (const mark of this.marks ?? []) if (!mark[0].endsWith("stroke")) paintMark(context, mark, this);
    if (this.gesture) paintMark(context, markOf(this.gesture.way, this.gesture.isOpposite, this.zoom), this);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Layer | undefined} layer
   * @param {Point} span Its left and right end.
   * @param {string | CanvasPattern} ground
   */
  paintLayer(context, layer, [left, right], ground) {
    if (!layer) return;
    const { corner, scale, size } = layer.window;
    context.save();
    context.beginPath();
    context.rect(left, 0, right - left, this.extent[1]);
    context.clip();
    const [start, extent] = [this.toCanvas(corner), point((axis) => size[axis] * scale * this.zoom)];
    context.fillStyle = ground;
    context.fillRect(...start, ...extent);
    context.drawImage(layer.bitmap, ...start, ...extent);
    context.restore();
  }

  /** @param {Point} place On the canvas. The gesture goes on to the nearest pixel. */
  extendGesture(place) {
    const pixel = point((axis) => clamp(Math.floor(this.toPicture(place)[axis]), 0, (this.size?.[axis] ?? 1) - 1));
    this.gesture?.way.push(pixel);
    this.paint();
  }

  listenToPointers() {
    const { canvas, pointers, listeners } = this;
    /** @type {(event: MouseEvent) => Point} */
    const placeOf = (event) => [event.offsetX, event.offsetY];
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, placeOf(event));
      // A second finger is no click.
      this.dragged = pointers.size > 1 ? DRAG_FROM : 0;
      const makesMark = this.marks && event.button === 0 && pointers.size === 1;
      this.gesture = makesMark ? { way: [], isOpposite: event.shiftKey } : null;
      this.extendGesture(placeOf(event));
    });
    canvas.addEventListener("pointermove", (event) => {
      const from = pointers.get(event.pointerId);
      const to = placeOf(event);
      if (!from) return listeners.pointed(this.pixelAt(to));
      const other = [...pointers.values()].find((place) => place !== from);
      /** @type {(a: Point, b: Point) => number} */
      const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
      pointers.set(event.pointerId, to);
      this.dragged += distance(from, to);
      if (other) {
        // The place between the two fingers stays between them.
        const held = this.toPicture(point((axis) => (from[axis] + other[axis]) / 2));
        this.zoomBy(distance(to, other) / Math.max(distance(from, other), 1), other);
        this.panBy(point((axis) => this.toCanvas(held)[axis] - (to[axis] + other[axis]) / 2));
      } else if (this.dragged < DRAG_FROM) return;
      else if (this.gesture) {
        this.dragged = 0;
        this.extendGesture(to);
      } else this.panBy(point((axis) => from[axis] - to[axis]));
    });
    canvas.addEventListener("pointerup", (event) => {
      const { gesture } = this;
      const pixel = this.pixelAt(placeOf(event));
      if (gesture && gesture.way.length > 1 && this.dragged) this.extendGesture(placeOf(event));
      this.gesture = null;
      if (!pointers.delete(event.pointerId)) return;
      if (gesture && (pixel || gesture.way.length > 1))
        listeners.marked(markOf(gesture.way, gesture.isOpposite, this.zoom));
      else if (this.dragged < DRAG_FROM) listeners.pointed(pixel);
      this.paint();
    });
    canvas.addEventListener("pointercancel", (event) => {
      pointers.delete(event.pointerId);
      this.gesture = null;
    });
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("pointerleave", (event) => event.pointerType === "touch" || listeners.pointed(null));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(2 ** (-clamp(event.deltaY, -200, 200) / 300), placeOf(event));
    });
  }

  listenToKeys() {
    this.canvas.addEventListener("keydown", (event) => {
      const arrow = ARROWS[event.key];
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (arrow) this.panBy(point((axis) => arrow[axis] * (event.shiftKey ? 2 : KEY_STEP)));
      else if (event.key === "+" || event.key === "=") this.zoomBy(Math.SQRT2);
      else if (event.key === "-") this.zoomBy(Math.SQRT1_2);
      else if (event.key === "0") this.fit();
      else return;
      event.preventDefault();
      this.listeners.pointed(this.pixelAt());
    });
  }

  listenToDivider() {
    const divider = byId("divider");
    divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
    divider.addEventListener("pointermove", (event) => {
      const { left, width } = this.canvas.getBoundingClientRect();
      if (divider.hasPointerCapture(event.pointerId)) this.setDivider((event.clientX - left) / width);
    });
    divider.addEventListener("keydown", (event) => {
      /** @type {Record<string, number>} */
      const steps = { ArrowLeft: -0.05, ArrowRight: 0.05, Home: -1, End: 1 };
      if (event.key in steps) this.setDivider(this.divider + steps[event.key]);
    });
  }
}
