/**
 * The page's entry point, which connects the controls, the history, the canvas and the server.
 *
 * Each edit becomes a step in the current image's history. `refresh` then replays that history to
 * get the options and marks, shows them in the controls, and asks the server to render the result.
 */

import { Controls } from "./controls.js";
import { byId, find, radioValue, setRadioValue, showText } from "./dom.js";
import { loadState, record, replay, storeState } from "./history.js";
import { isCutoutMark } from "./marks.js";
import { formatMeasurement } from "./numbers.js";
import { SavePanel } from "./saving.js";
import { newestOnly, request, ServerStopped, upload } from "./server.js";
import { Viewer } from "./viewer.js";

/** @import { Step } from "./history.js" */
/** @import { Mark } from "./marks.js" */
/** @import { OptionValues, ResultInfo } from "./server.js" */
/** @import { Point } from "./viewer.js" */

/** Matches the names of the measurements that are shown for the region under the pointer. */
const MEASUREMENTS = /^(label|area|area_m2|physical_(area|unit)|perimeter|compactness|color|palette(_name)?|mean_.+)$/;
/**
 * How many times the full-size result is requested before a preview is left on show. A larger value
 * outlasts more cancellations by stale requests. Set by hand.
 */
const MAX_FINISH_ATTEMPTS = 3;
/** The divider's initial position, as a fraction of the canvas's width. Set by hand. */
const DIVIDER_START = 0.42;
/**
 * The pause between two polls of the server, in milliseconds. With a larger value, the progress bar
 * moves less often and a changed file is noticed later. Set by hand.
 */
const POLL_INTERVAL_MS = 500;

/**
 * The server's list of images, the options and marks from the command line, and the upload limit.
 */
let { json: session } = await request("start", {});
/** The histories, the current image and the picked output, all of which survive a reload. */
const state = loadState();
/**
 * The index and the `resize` option of the image on the canvas, as one text. Empty if there is
 * none.
 */
let openedKey = "";
/** The server's version text for the open image's files. It changes when they change on disk. */
let fileVersion = "";
/**
 * The image pixel whose region's measurements are shown, or null if the user points at none.
 * @type {Point | null}
 */
let hoveredPixel = null;
/**
 * Resolves when all new marks have been added. Each waits for the one before, to keep their order.
 */
let markQueue = Promise.resolve();

/** Returns the history of the current image. It is undefined until an image has been shown. */
const history = () => state.histories[state.image];
/** Returns the current image's index, options and marks, in the form that requests carry. */
const choices = () => ({ picture: state.image, ...replay(history(), viewer.imageSize) });
/** Returns whether a click or drag now marks a place to keep in detail. */
const isMarkingDetail = () => history().layer !== "cutout" && find("#marks-detail", HTMLInputElement).checked;
/**
 * The result layer that suits each preset whose main result is not the painted picture.
 * @type {Record<string, string>}
 */
const PRESET_LAYERS = { paint: "smoothed", denoise: "smoothed", count: "outlined" };
/**
 * Returns the result layer that suits the preset in these options.
 * @param {OptionValues} options
 */
const layerForPreset = ({ preset }) => PRESET_LAYERS[preset] ?? "painted";

/**
 * Shows or hides the progress bar. The bar is indeterminate until a poll reports some progress.
 * @param {boolean} isBusy
 */
function setBusy(isBusy) {
  document.body.ariaBusy = String(isBusy);
  byId("busy").removeAttribute("value");
}

/**
 * Disables the controls and the canvas and says that the server has stopped, or undoes that.
 * @param {boolean} isStopped
 */
function setStopped(isStopped) {
  byId("stopped").hidden = !isStopped;
  for (const part of [find("header", HTMLElement), byId("settings"), viewer.canvas]) part.inert = isStopped;
}

/**
 * Shows an error to the user, and hides the progress bar.
 * @param {Error} error
 */
function showError(error) {
  setBusy(false);
  if (error instanceof ServerStopped) return setStopped(true);
  showText("error", error.message);
  showText("status", "");
}

/**
 * Updates the status line, the warnings and the automatic values for a newly rendered result.
 * @param {ResultInfo} info
 */
function showResultInfo({ isPreview, chosen: used, warnings }) {
  showText("error", "");
  showText("warnings", warnings.join("\n"));
  byId("status").classList.toggle("preview", isPreview);
  const count = used && `${used.regions.toLocaleString("en")} ${used.regions === 1 ? "region" : "regions"}`;
  const summary = [viewer.imageSize?.join(" × "), count].filter(Boolean).join(" · ");
  showText("status", isPreview ? "Preview · the full result follows" : summary);
  if (used) controls.showAutomatic(used);
}

/** Fetches the visible part of the input image from the server, and paints it. */
const drawInput = newestOnly(async (signal) => {
  const { window } = viewer;
  if (!window) return;
  const { bytes } = await request("input", { choices: choices(), window }, signal);
  await viewer.setLayer("input", window, bytes, signal);
}, showError);

/**
 * Fetches the visible part of the result and paints it, in up to three passes: a quick preview, the
 * full-size result, and that result with its smoothed borders or the cut-out's alpha matte.
 */
const drawResult = newestOnly(async (signal) => {
  const { window } = viewer;
  if (!window) return;
  setBusy(true);
  const requested = choices();
  /**
   * Fetches and paints one layer of the result, and returns the server's description of it.
   * @param {string} layer
   */
  const draw = async (layer) => {
    const { json: info, bytes } = await request("draw", { choices: requested, layer, window }, signal);
    viewer.background = info.background;
    await viewer.setLayer("result", window, bytes, signal);
    showResultInfo(info);
    return info;
  };
  const { layer } = history();
  let info = await draw(layer);
  // An older request that reaches the server late can cancel the computation, so try again.
  for (let attempts = 0; info.isPreview && attempts < MAX_FINISH_ATTEMPTS; attempts += 1) {
    await request("finish", { choices: requested, layer }, signal);
    info = await draw(layer);
  }
  if (info.hasCurves && layer === "painted") await draw("curved");
  if (layer === "cutout" && !info.isPreview) await draw("matted");
  setBusy(false);
  showMeasurements();
}, showError);

/** Shows the measurements of the region under the pointer, or hides them if there is none. */
const showMeasurements = newestOnly(async (signal) => {
  const row = hoveredPixel && (await request("measure", { choices: choices(), pixel: hoveredPixel }, signal)).json;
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
}, showError);

/** Has the server read the current image, and draws it. The view stays if the size is unchanged. */
const loadImage = newestOnly(async (signal) => {
  setBusy(true);
  fileVersion = (await request("pulse", { choices: choices() }, signal)).json.version;
  const { json: size } = await request("size", { choices: choices() }, signal);
  history().steps[0].size ??= size;
  if (String(size) !== String(viewer.imageSize)) viewer.open(size);
  drawInput();
  refresh();
}, showError);

/** Updates the history list and the Undo and Redo buttons. */
function showHistory() {
  const { steps, current } = history();
  const list = find("#history", HTMLSelectElement);
  list.replaceChildren(...steps.map(({ label }) => new Option(label)));
  list.selectedIndex = current;
  find("#undo", HTMLButtonElement).disabled = current === 0;
  find("#redo", HTMLButtonElement).disabled = current === steps.length - 1;
}

/**
 * Stores the page's state, and updates the controls, the canvas and the command line to match it.
 * The image is loaded first if it is another one, or has been resized.
 */
function refresh() {
  const { layer } = history();
  const { options, marks } = choices();
  storeState(state);
  showHistory();
  // The divider is reset on entering or leaving the cut-out, which needs the whole canvas for
  // prompts.
  if (byId("clicks").hidden === (layer === "cutout")) viewer.setDivider(layer === "cutout" ? 0 : DIVIDER_START);
  controls.show(options, layer);
  savePanel.selectOutput(state.output, layer);
  setRadioValue("layer", layer);
  find("#clear", HTMLButtonElement).disabled = !marks.some(isCutoutMark);
  const isMarking = layer === "cutout" || isMarkingDetail();
  viewer.canvas.classList.toggle("clicking", isMarking);
  viewer.marks = isMarking ? marks.filter((mark) => isCutoutMark(mark) === (layer === "cutout")) : null;

  const key = `${state.image} ${options.resize}`;
  if (key !== openedKey) {
    openedKey = key;
    hoveredPixel = null;
    for (const id of ["error", "warnings", "measurements", "command"]) showText(id, "");
    showText("status", "Opening…");
    viewer.open(null);
    return loadImage();
  }
  viewer.paint();
  drawResult();
  if (viewer.imageSize) savePanel.showCommand();
}

/**
 * Sets which result layer the current image shows. The page changes at the next `refresh`.
 * @param {string} layer
 */
function setLayer(layer) {
  // An output that was picked for a cut-out does not suit the other layers, and the reverse.
  if ((layer === "cutout") !== (history().layer === "cutout")) state.output = "";
  history().layer = layer;
}

/**
 * Adds an edit to the current image's history, and shows its result.
 * @param {Partial<Step> & { label: string }} step Its layer defaults to the one on show.
 * @param {boolean} [replacesCurrent] Whether the edit takes the place of the history's current
 *   step.
 */
function applyEdit(step, replacesCurrent) {
  const layer = step.layer ?? history().layer;
  record(history(), { ...step, layer, size: viewer.imageSize }, replacesCurrent);
  showText("notice", "");
  setLayer(layer);
  refresh();
}

/**
 * Undoes or redoes edits up to a step of the history, and shows the layer in which the change can
 * be seen. Does nothing if there is no such step.
 * @param {number} index
 */
function goToStep(index) {
  const { steps, current: from } = history();
  if (!steps[index]) return;
  const undoesPreset = index < from && "preset" in (steps[index + 1].values ?? {});
  history().current = index;
  setLayer(undoesPreset ? layerForPreset(choices().options) : steps[index < from ? index + 1 : index].layer);
  refresh();
}

/**
 * Adds a prompt or a stroke to the cut-out, or uses it as a place to keep in detail while "Mark
 * detail" is on. A click that can have no effect gets a notice instead.
 * @param {Mark} mark
 */
async function addMark(mark) {
  const [name, text] = mark;
  const { options, marks } = choices();
  const isClick = name === "keep" || name === "drop";
  if (isClick && !(await request("probe", { choices: choices(), pixel: text.split(",").map(Number) })).json)
    return showText("notice", "That pixel is transparent, so the click was ignored.");
  if (isMarkingDetail()) {
    // A point stands for the object under it, which only a model can find.
    if (name === "box" || options.model) applyEdit({ label: `Detail at ${text}`, marks: [["detail", text]] });
    else showText("notice", "Drag a box, or turn on Whole objects to click on an object.");
    return;
  }
  // With only drop prompts, all the rest is kept. The first keep prompt must not make that vanish.
  const kinds = new Set(marks.map(([kind]) => kind));
  const addsToRest =
    (name === "keep" || name === "box") && kinds.has("drop") && !kinds.has("keep") && !kinds.has("box");
  const label = name.endsWith("stroke") ? `Brush: ${name.split("_")[0]}` : `Cut-out: ${name} ${text}`;
  applyEdit({ label, layer: "cutout", marks: [mark], values: addsToRest ? { keep_rest: "true" } : {} });
}

/**
 * Adds a mark once all earlier marks have been added.
 * @param {Mark} mark
 */
function queueMark(mark) {
  markQueue = markQueue.then(() => addMark(mark)).catch(showError);
}

/**
 * Switches to an image. If it has no edits yet, it takes the options of the image that was on show,
 * or those of the command line if it is the first.
 * @param {number} index The image's index in the server's list.
 */
function goToImage(index) {
  const previous = history();
  if (!(state.histories[index]?.steps.length > 1)) {
    const { keep_rest: _, ...inherited } = previous ? choices().options : session.options;
    const [values, marks] = previous
      ? [inherited, state.histories[index]?.steps[0].marks]
      : [session.options, session.marks];
    const layer = previous?.layer ?? (session.marks.some(isCutoutMark) ? "cutout" : layerForPreset(values));
    state.histories[index] = { steps: [{ label: "Start", layer, values, marks }], current: 0, layer };
  }
  state.image = index;
  showImage();
}

/** Shows the current image, with its name and its position in the list. */
function showImage() {
  const { names } = session;
  document.title = `${names[state.image]} · modeseek`;
  byId("name").textContent = names[state.image];
  byId("position").textContent = `${state.image + 1} of ${names.length}`;
  byId("pictures").hidden = names.length < 2;
  byId("welcome").hidden = true;
  document.body.classList.remove("empty");
  showText("notice", "");
  refresh();
}

/**
 * Switches to the next or the previous image, wrapping around at the ends of the list.
 * @param {number} offset 1 for the next image, or -1 for the previous one.
 */
function cycleImage(offset) {
  controls.commit();
  goToImage((state.image + offset + session.names.length) % session.names.length);
}

/**
 * Uploads files as new images, and switches to the first. If one is too large, none is uploaded.
 * @param {File[]} files
 */
async function addFiles(files) {
  const large = files.find((file) => file.size > session.mostFileBytes);
  if (large)
    throw new Error(`${large.name} is over ${session.mostFileBytes / 1e6} MB. Open it with segment --view instead.`);
  const indices = [];
  try {
    for (const file of files) indices.push(await upload(file));
  } finally {
    session = (await request("start", {})).json;
    if (indices.length) goToImage(indices[0]);
  }
}

/**
 * Checks that the server is running, updates the progress bar, and reloads the image if its files
 * have changed on disk. Then it schedules its own next call.
 */
async function poll() {
  const before = [openedKey, fileVersion];
  try {
    const { json } = await request("pulse", openedKey ? { choices: { ...choices(), marks: [] } } : {});
    setStopped(false);
    const bar = find("#busy", HTMLProgressElement);
    if (json.progress && json.progress < 1) bar.value = json.progress;
    else bar.removeAttribute("value");
    // The response says nothing about an image that was loaded while the request was under way.
    if (openedKey && String(before) === String([openedKey, fileVersion]) && json.version !== fileVersion) loadImage();
  } catch (error) {
    if (error instanceof ServerStopped) showError(error);
  }
  setTimeout(poll, POLL_INTERVAL_MS);
}

/**
 * Handles the page's shortcuts: undo and redo, K and D to keep or drop the object at the canvas's
 * centre, and N and P for the next and the previous image.
 * @param {KeyboardEvent} event
 */
function onKey(event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (!openedKey || byId("settings").inert || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" && key !== "y") return;
    event.preventDefault();
    controls.commit();
    return goToStep(history().current + (key === "y" || event.shiftKey ? 1 : -1));
  }
  if (target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type === "text")) return;
  const centre = target === viewer.canvas ? viewer.pixelAt() : null;
  if (centre && (key === "k" || key === "d")) queueMark([key === "k" ? "keep" : "drop", centre.join(",")]);
  else if (session.names.length > 1 && (key === "n" || key === "p")) cycleImage(key === "n" ? 1 : -1);
}

/** The list of outputs, the Save button and the command line. */
const savePanel = new SavePanel(choices, showError);
/** The controls of the options. Each change to one becomes a step in the history. */
const controls = new Controls((values, label, continuesEdit) => {
  const layer = "preset" in values ? layerForPreset(values) : undefined;
  applyEdit({ label, values, layer, clears: values.detail === "false" ? "detail" : undefined }, continuesEdit);
});
/** The canvas. Each change of its view makes the server render the input and the result again. */
const viewer = new Viewer({
  onViewChange() {
    drawInput();
    drawResult();
  },
  onHover(pixel) {
    hoveredPixel = pixel;
    showMeasurements();
  },
  onMark: queueMark,
});

/**
 * Adds an event listener to the element with this id.
 * @type {(id: string, eventType: string, listener: () => void) => void}
 */
const on = (id, eventType, listener) => byId(id).addEventListener(eventType, listener);
on("previous", "click", () => cycleImage(-1));
on("next", "click", () => cycleImage(1));
on("layer", "change", () => {
  setLayer(radioValue("layer"));
  // A picked image output gives way to the new layer. A table, labels or shapes stay picked.
  if (/^(output|smoothed|outlines) /.test(state.output)) state.output = "";
  refresh();
});
on("output", "change", () => {
  state.output = savePanel.list.value;
  storeState(state);
  savePanel.showCommand();
});
on("marks-detail", "change", refresh);
on("undo", "click", () => goToStep(history().current - 1));
on("redo", "click", () => goToStep(history().current + 1));
on("history", "change", () => goToStep(find("#history", HTMLSelectElement).selectedIndex));
on("clear", "click", () => applyEdit({ label: "Cut-out: clear", clears: "cutout", values: { keep_rest: "" } }));
/** The hidden file input, whose dialog the Open button shows. */
const picker = find("#files", HTMLInputElement);
on("open", "click", () => picker.click());
on("files", "change", () => {
  addFiles([...(picker.files ?? [])]).catch(showError);
  picker.value = "";
});
document.addEventListener("keydown", onKey);
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  addFiles([...(event.dataTransfer?.files ?? [])]).catch(showError);
});

viewer.setDivider(DIVIDER_START);
if (history()) showImage();
else if (session.names.length) goToImage(0);
else {
  document.body.classList.add("empty");
  byId("limit").textContent = String(session.mostFileBytes / 1e6);
  byId("welcome").hidden = false;
  setBusy(false);
}
poll();
