/**
 * Brings the result of the user's choices onto the canvas, with its status line and measurements.
 * What is shown in the end is the output that Save writes. A large image gets a preview first.
 */

import { byId, setBusy, showText } from "./dom.js";
import { formatMeasurement } from "./numbers.js";
import { newestOnly, nextEdit, request, ServerStopped } from "./server.js";
import { Viewer } from "./viewer.js";

/** @import { Choices, Plan, UsedSettings, View, ViewWindow } from "./server.js" */
/** @import { Point } from "./viewer.js" */

/**
 * The functions through which the page learns of a result.
 * @typedef {object} ResultListeners
 * @property {(plan: Plan) => void} onPlan Called with what the server offers for the choices.
 * @property {(used: UsedSettings) => void} onUsed Called with the settings of a finished result.
 * @property {(error: Error) => void} onError Called if there is no result.
 */

/** Matches the names of the measurements that are shown for the region under the pointer. */
const MEASUREMENTS = /^(label|area|area_m2|physical_(area|unit)|perimeter|compactness|color|palette(_name)?|mean_.+)$/;
/**
 * How long the view must stand still before an SVG is drawn for it, in milliseconds. Drawing many
 * shapes stalls the page. Set by hand.
 */
const SVG_DELAY_MS = 60;

/**
 * Returns whether a result can be compared with the input across the divider.
 * @param {View} view
 */
export const hasDivider = (view) => ["picture", "smoothed", "outlines"].includes(view);
/**
 * Returns whether a result's pixels always lie where the input's do, so that it can be drawn on.
 * @param {View} view
 */
export const isAligned = (view) => hasDivider(view) || view === "choose";

/**
 * Returns an image element that shows an SVG file.
 * @param {Uint8ClampedArray<ArrayBuffer>} bytes
 */
async function loadSvg(bytes) {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(new Blob([bytes], { type: "image/svg+xml" })) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return image;
}

/**
 * Draws the part of an SVG that a window shows.
 * @param {HTMLImageElement} svg
 * @param {Point} size The width and height of the whole drawing, in image pixels.
 * @param {ViewWindow} window
 */
function rasterise(svg, size, { corner, scale, size: [width, height] }) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d")?.drawImage(svg, -corner[0] / scale, -corner[1] / scale, size[0] / scale, size[1] / scale);
  return canvas;
}

/** The canvas, and the requests that fill it. */
export class Results {
  /** The canvas. Each change of its view has the input and the result drawn again. */
  viewer = new Viewer(() => {
    this.drawInput();
    this.drawResult();
  });
  /**
   * The choices whose result is on show or on its way, and the size of their image. It is null while
   * no image is open.
   * @type {{ choices: Choices, inputSize: Point } | null}
   */
  wanted = null;
  /** What the server has to show for the wanted choices. */
  stage = /** @type {"nothing" | "loading the model" | "drafts" | "the result"} */ ("nothing");
  /**
   * The finished result, if it is an SVG.
   * @type {HTMLImageElement | null}
   */
  svg = null;
  /** Whether the canvas has the input's size and position, and so can show the input. */
  showsInput = false;
  /** Whether the finished result has regions that can be pointed at. */
  hasRegions = false;
  /**
   * The image pixel whose region's measurements are shown, or null if the user points at none.
   * @type {Point | null}
   */
  hoveredPixel = null;

  /** @param {ResultListeners} listeners */
  constructor(listeners) {
    this.listeners = listeners;
  }

  /** Stops all requests for the choices so far. */
  abandon() {
    for (const task of [this.compute, this.drawInput, this.drawResult, this.showMeasurements]) task.abort();
    Object.assign(this, { stage: "nothing", svg: null, hasRegions: false });
    byId("download").hidden = true;
    nextEdit();
  }

  /** Empties the canvas while another image is read. */
  clear() {
    this.abandon();
    this.wanted = null;
    for (const id of ["error", "warnings", "measurements"]) showText(id, "");
    showText("status", "Opening…");
    this.viewer.open(null);
  }

  /**
   * Shows the result of new choices.
   * @param {Choices} choices
   * @param {Point} inputSize The width and height of the image, after any resizing.
   */
  show(choices, inputSize) {
    this.abandon();
    setBusy("result", true);
    if (choices.view !== this.wanted?.choices.view) this.viewer.removeResult();
    this.wanted = { choices, inputSize };
    this.viewer.showDivider(hasDivider(choices.view));
    if (isAligned(choices.view)) this.setFrame(inputSize, true);
    this.compute();
  }

  /**
   * Gives the canvas the size of the picture to show. The zoom stays if that size does.
   * @param {Point} size
   * @param {boolean} showsInput Whether the picture lies where the input does.
   */
  setFrame(size, showsInput) {
    this.showsInput = showsInput;
    if (String(size) !== String(this.viewer.imageSize)) return this.viewer.open(size);
    this.drawInput();
  }

  /**
   * Reports an error, and shows the input in place of the result, which Save could not write either.
   * @param {Error} error
   */
  fail(error) {
    this.abandon();
    setBusy("result", false);
    this.listeners.onError(error);
    if (error instanceof ServerStopped || !this.wanted) return;
    for (const id of ["warnings", "measurements", "status"]) showText(id, "");
    this.viewer.removeResult();
    this.setFrame(this.wanted.inputSize, true);
  }

  /** Has the server plan the result, load any model, draft the result and finish it. */
  compute = newestOnly(
    async (signal) => {
      if (!this.wanted) return;
      const { choices, inputSize } = this.wanted;
      const { json: plan } = await request("plan", { choices }, signal);
      this.listeners.onPlan(plan);
      if (plan.needsModel) {
        this.stage = "loading the model";
        await request("load", { choices }, signal);
        byId("download").hidden = true;
      }
      this.stage = "drafts";
      await this.drawResult();
      const { json, bytes } = await request("render", { choices }, signal);
      const svg = json.size ? null : await loadSvg(bytes);
      signal.throwIfAborted();
      const [{ regions }, isOnInput] = [json.used, isAligned(choices.view)];
      Object.assign(this, { stage: "the result", svg, hasRegions: isOnInput && regions !== undefined });
      const size = json.size ?? (isOnInput ? inputSize : null);
      this.setFrame(size ?? [svg?.naturalWidth ?? 1, svg?.naturalHeight ?? 1], isOnInput);
      this.drawResult();
      const count = regions !== undefined && `${regions.toLocaleString("en")} ${regions === 1 ? "region" : "regions"}`;
      showText("status", [size?.join(" × "), count].filter(Boolean).join(" · "));
      byId("status").classList.remove("preview");
      showText("error", "");
      showText("warnings", json.warnings.join("\n"));
      this.listeners.onUsed(json.used);
      this.showMeasurements();
    },
    (error) => this.fail(error),
  );

  /** Fetches the visible part of the input, and paints it. */
  drawInput = newestOnly(
    async (signal) => {
      const { window } = this.viewer;
      if (!window || !this.showsInput) return;
      const { bytes } = await request("input", { choices: this.wanted?.choices, window }, signal);
      await this.viewer.setLayer("input", window, new ImageData(bytes, window.size[0]), signal);
    },
    (error) => this.listeners.onError(error),
  );

  /** Fetches the visible part of the result, or of its draft while it is computed, and paints it. */
  drawResult = newestOnly(
    async (signal) => {
      const { viewer, svg } = this;
      const { window, imageSize } = viewer;
      const choices = this.wanted?.choices;
      if (!window || !imageSize || !choices) return;
      if (this.stage === "drafts" && isAligned(choices.view)) {
        const { json: hasDraft, bytes } = await request("draft", { choices, window }, signal);
        if (!hasDraft) return;
        await viewer.setLayer("result", window, new ImageData(bytes, window.size[0]), signal);
        showText("status", "Preview · the full result follows");
        byId("status").classList.add("preview");
      } else if (this.stage === "the result") {
        if (svg) await new Promise((resolve) => setTimeout(resolve, SVG_DELAY_MS));
        signal.throwIfAborted();
        const pixels = svg
          ? rasterise(svg, imageSize, window)
          : new ImageData((await request("draw", { choices, window }, signal)).bytes, window.size[0]);
        await viewer.setLayer("result", window, pixels, signal);
        setBusy("result", false);
      }
    },
    // Whatever keeps a draft from being drawn is reported for the result, if it holds for that too.
    (error) => this.stage === "the result" && this.fail(error),
  );

  /** Shows the measurements of the region under the pointer, or hides them if there is none. */
  showMeasurements = newestOnly(
    async (signal) => {
      const [choices, pixel] = [this.wanted?.choices, this.hoveredPixel];
      const row = this.hasRegions && pixel ? (await request("measure", { choices, pixel }, signal)).json : null;
      const shown = Object.entries(row ?? {}).filter(([name]) => MEASUREMENTS.test(name));
      const items = shown.map(([name, value]) => {
        const item = document.createElement("div");
        item.append(
          Object.assign(document.createElement("dt"), { textContent: name }),
          Object.assign(document.createElement("dd"), { textContent: formatMeasurement(value) }),
        );
        return item;
      });
      byId("measurements").replaceChildren(...items);
      byId("measurements").hidden = !row;
    },
    (error) => this.listeners.onError(error),
  );

  /**
   * Updates the progress bar, and the message about the model's download.
   * @param {{ filtered: number | null, downloaded: number | null }} progress Fractions from 0 to 1.
   */
  showProgress({ filtered, downloaded }) {
    const isLoading = this.stage === "loading the model";
    const fraction = (isLoading ? downloaded : filtered) ?? 0;
    const isKnown = fraction > 0 && fraction < 1;
    if (isKnown) byId("busy").setAttribute("value", String(fraction));
    else byId("busy").removeAttribute("value");
    byId("download").hidden = !isLoading;
    byId("downloaded").textContent = isKnown
      ? `Downloading the model: ${Math.floor(100 * fraction)}%`
      : "Loading the model…";
  }
}
