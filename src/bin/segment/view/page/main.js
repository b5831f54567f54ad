/**
 * The page's entry point, which connects the controls, the history, the canvas and the server.
 *
 * Each edit becomes a step in the current image's history. `refresh` then replays that history to
 * get the choices, shows them in the controls, and asks the server for their result.
 */

import { Controls } from "./controls.js";
import { byId, find, radioValue, setBusy, setRadioValue, showText } from "./dom.js";
import { listenForFiles } from "./files.js";
import { Gestures } from "./gestures.js";
import { record, replay } from "./history.js";
import { isCutoutMark } from "./marks.js";
import { hasDivider, isAligned, Results } from "./results.js";
import { SavePanel } from "./saving.js";
import { newestOnly, request, ServerStopped } from "./server.js";
import { state, storeState } from "./storage.js";
import { isChoosing, isMarkingDetail, readTools, restoreTools, showBrush } from "./tools.js";

/** @import { Step } from "./history.js" */
/** @import { Mark } from "./marks.js" */
/** @import { Choices, OptionValues, Plan, View } from "./server.js" */
/** @import { Point } from "./viewer.js" */

/**
 * The pause between two polls of the server, in milliseconds. With a larger value, the progress bar
 * moves less often and a changed file is noticed later. Set by hand.
 */
const POLL_INTERVAL_MS = 500;

/** The server's list of images, the options and marks from the command line, and the upload limit. */
let { json: session } = await request("start", {});
/**
 * The image that is open or being read: its index and `resize` option as one text, the server's
 * version of its files, and its size once that is known.
 * @type {{ key: string, version?: string, size: Point | null }}
 */
let opened = { key: "", size: null };
/** Resolves when the image that was last asked for has been read. */
let reading = Promise.resolve();
/**
 * What the server offers for the latest choices that it has answered.
 * @type {Plan | undefined}
 */
let plan;
/** Resolves when all new marks have been added. Each waits for the one before, to keep their order. */
let markQueue = Promise.resolve();

/** Returns the history of the current image. It is undefined until an image has been shown. */
const history = () => state.histories[state.image];

/** Returns the key under which the format for the result on show is kept. Each look has its own picture. */
function formatKey() {
  const { view } = history();
  if (view === "picture") return `picture ${replay(history(), null).options.preset ?? "plain"}`;
  return view === "choose" ? "cutout" : view;
}

/**
 * Returns all that the user has chosen, in the form that requests carry.
 * @returns {Choices}
 */
const choices = () => ({
  picture: state.image,
  ...replay(history(), opened.size),
  view: history().view,
  format: state.formats[formatKey()],
});

/**
 * Returns the result that suits the look in these options.
 * @type {(options: OptionValues) => View}
 */
const viewForLook = ({ preset }) => (preset === "count" ? "outlines" : "picture");

/**
 * Disables the controls and the canvas and says that the server has stopped, or undoes that.
 * @param {boolean} isStopped
 */
function setStopped(isStopped) {
  byId("stopped").hidden = !isStopped;
  for (const part of ["header", "canvas", "#settings", "#steps", "#saving", "#look"])
    find(part, HTMLElement).inert = isStopped;
}

/**
 * Shows an error to the user.
 * @param {Error} error
 */
function showError(error) {
  if (error instanceof ServerStopped) setStopped(true);
  else showText("error", error.message);
}

/** Has the server read the current image, and then shows its result. */
const readImage = newestOnly(
  async (signal) => {
    setBusy("image", true);
    opened.version = (await request("pulse", { choices: choices() }, signal)).json.version;
    opened.size = (await request("size", { choices: choices() }, signal)).json;
    history().steps[0].size ??= opened.size;
    refresh();
    setBusy("image", false);
  },
  (error) => {
    // The next edit tries again.
    Object.assign(opened, { key: "", size: null });
    results.clear();
    results.fail(error);
    showText("status", "");
    setBusy("image", false);
  },
);

/** Updates the history list and the Undo and Redo buttons. */
function showHistory() {
  const { steps, current } = history();
  const list = find("#history", HTMLSelectElement);
  list.replaceChildren(...steps.map(({ label }) => new Option(label)));
  list.selectedIndex = current;
  find("#undo", HTMLButtonElement).disabled = current === 0;
  find("#redo", HTMLButtonElement).disabled = current === steps.length - 1;
}

/** Shows the controls and the tools that count for the result on show, and the marks that they made. */
function showTools() {
  const { view, marks } = choices();
  for (const id of ["cutting", "choosing"]) byId(id).hidden = !["choose", "cutout", "matte"].includes(view);
  byId("choosing").inert = view !== "choose";
  find("#clear", HTMLButtonElement).disabled = !marks.some(isCutoutMark);
  const offered = [...(plan?.controls ?? ["preset"]), "resize"];
  if (offered.includes("detail") && hasDivider(view)) offered.push("marks-detail");
  // A click for more detail takes the model, which counts only once there is such a click.
  if (offered.includes("marks-detail") && state.tools.marksDetail === "true") offered.push("model");
  controls.offer(offered);
  const isMarking = isChoosing() || isMarkingDetail();
  const { viewer } = results;
  viewer.canvas.classList.toggle("clicking", isMarking);
  viewer.marks = isMarking ? marks.filter((mark) => isCutoutMark(mark) === isChoosing()) : null;
  viewer.paint();
  showBrush();
}

/**
 * Stores the page's state, and updates the controls, the canvas and the command line to match it.
 * The image is read first if it is another one, or has been resized.
 */
function refresh() {
  const { options, view } = choices();
  storeState();
  showHistory();
  controls.show(options, view);
  setRadioValue("view", view === "cutout" || view === "matte" ? "choose" : view);
  setRadioValue("cutout-view", view);
  const key = `${state.image} ${options.resize}`;
  if (key !== opened.key) {
    opened = { key, size: null };
    results.clear();
    savePanel.showCommands(null, "");
    reading = readImage();
  } else if (opened.size) results.show(choices(), opened.size);
  showTools();
}

/**
 * Adds an edit to the current image's history, and shows its result.
 * @param {Partial<Step> & { label: string }} step Its view defaults to the one on show.
 */
function applyEdit(step) {
  const viewBefore = history().view;
  const view = step.view ?? viewBefore;
  record(history(), { ...step, view, viewBefore, size: opened.size });
  history().view = view;
  state.editedAt = Date.now();
  showText("notice", "");
  refresh();
}

/**
 * Applies the edit of a control, unsets the options that make the same choice, and switches to a
 * result in which the edit can be seen.
 * @type {import("./fields.js").EditListener}
 */
function setOptions(changed, label, gesture) {
  const [[name, value]] = Object.entries(changed);
  const rivals = value ? (session.rivals[name] ?? []) : [];
  let { view } = history();
  if (name === "preset" && hasDivider(view)) view = viewForLook(changed);
  if (view === "choose" && plan?.controls.includes(name) && !plan.shownControls.includes(name)) view = "cutout";
  const values = { ...Object.fromEntries(rivals.map((rival) => [rival, ""])), ...changed };
  applyEdit({ label, values, view, gesture, clears: changed.detail === "false" ? "detail" : undefined });
}

/**
 * Shows another result. A sheet needs a palette, so it starts from a poster if there is none.
 * @param {View} view
 */
function goToView(view) {
  const { preset, colors, palette } = choices().options;
  const hasPalette = colors || palette || preset === "poster" || preset === "trace";
  if (view === "sheet" && !hasPalette) return applyEdit({ label: "Look: poster", values: { preset: "poster" }, view });
  history().view = view;
  refresh();
}

/**
 * Undoes or redoes edits up to a step of the history, and shows the result in which the change can
 * be seen. Does nothing if there is no such step.
 * @param {number} index
 */
function goToStep(index) {
  const { steps, current } = history();
  if (!steps[index]) return;
  const view = (index < current && steps[index + 1].viewBefore) || steps[index].view;
  Object.assign(history(), { current: index, view });
  refresh();
}

/**
 * Adds a prompt or a stroke to the cut-out, or uses it as a place to keep in detail while "Mark
 * detail" is on. A click that can have no effect gets a notice instead.
 * @param {Mark} mark
 */
async function addMark(mark) {
  const [name, text] = mark;
  const { options, marks, view, picture } = choices();
  if (!isAligned(view)) return;
  const isClick = name === "keep" || name === "drop";
  if (isClick && !(await request("probe", { choices: choices(), pixel: text.split(",").map(Number) })).json)
    return showText("notice", "That pixel is transparent, so the click was ignored.");
  if (picture !== state.image) return;
  if (isMarkingDetail()) {
    // A point stands for the object under it, which only a model can find.
    if (isClick && !options.model) showText("notice", "Drag a box, or turn on Whole objects to click on an object.");
    else applyEdit({ label: `Detail at ${text}`, marks: [["detail", text]], values: { detail: "" } });
    return;
  }
  // With only drop prompts, all the rest is kept. The first keep prompt must not make that vanish.
  const keeps = (/** @type {Mark} */ [kind]) => kind === "keep" || kind === "box";
  const addsToRest = keeps(mark) && !marks.some(keeps) && marks.some(([kind]) => /^drop(_box)?$/.test(kind));
  const label = name.endsWith("stroke") ? `Brush: ${name.split("_")[0]}` : `Cut-out: ${name.replace("_", " ")} ${text}`;
  applyEdit({ label, view: "choose", marks: [mark], values: addsToRest ? { keep_rest: "true" } : {} });
}

/**
 * Adds a mark once all earlier marks have been added.
 * @param {Mark} mark
 */
async function queueMark(mark) {
  setBusy("mark", true);
  const added = markQueue.then(() => addMark(mark)).catch(showError);
  markQueue = added;
  await added;
  setBusy("mark", markQueue !== added);
}

/**
 * Switches to an image. If it was never shown, it takes the options of the image that was on show,
 * or those of the command line if it is the first.
 * @param {number} index The image's index in the server's list.
 */
function goToImage(index) {
  const previous = history();
  const { keep_rest: _, ...inherited } = previous ? choices().options : session.options;
  const [values, marks] = previous ? [inherited, []] : [session.options, session.marks];
  const view = previous?.view ?? (marks.some(isCutoutMark) ? "choose" : viewForLook(values));
  state.histories[index] ??= { steps: [{ label: "Start", view, values, marks }], current: 0, view };
  state.image = index;
  const { names } = session;
  document.title = `${names[index]} · modeseek`;
  byId("name").textContent = names[index];
  byId("position").textContent = `${index + 1} of ${names.length}`;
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
 * Checks that the server is running, updates the progress bar, and reads the image again if its
 * files have changed on disk. Then it schedules its own next call.
 */
async function poll() {
  const [image, { version }] = [opened, opened];
  try {
    const { json } = await request("pulse", { choices: history() && { ...choices(), marks: [] } });
    setStopped(false);
    results.showProgress(json);
    // The response says nothing about an image that was read while the request was under way.
    if (version && image === opened && version === opened.version && json.version !== version) reading = readImage();
  } catch (error) {
    if (error instanceof ServerStopped) setStopped(true);
  }
  setTimeout(poll, POLL_INTERVAL_MS);
}

/**
 * Handles the page's shortcuts: undo and redo, and N and P for the next and the previous image.
 * @param {KeyboardEvent} event
 */
function onKey(event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (!history() || byId("settings").inert || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" && key !== "y") return;
    event.preventDefault();
    controls.commit();
    return goToStep(history().current + (key === "y" || event.shiftKey ? 1 : -1));
  }
  if (target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type === "text")) return;
  if (session.names.length > 1 && (key === "n" || key === "p")) cycleImage(key === "n" ? 1 : -1);
}

/** The list of formats, the Save buttons and the command line. */
const savePanel = new SavePanel(() => reading.then(choices), showError);
/** The controls of the options. Each change to one becomes a step in the history. */
const controls = new Controls(setOptions);
/** The canvas, with the result on it. */
const results = new Results({
  onPlan(newPlan) {
    plan = newPlan;
    savePanel.show(plan);
    showTools();
  },
  onUsed: (used) => controls.showAutomatic(used),
  onError: showError,
});
new Gestures(
  results.viewer,
  (pixel) => {
    results.hoveredPixel = pixel;
    results.showMeasurements();
  },
  queueMark,
);

/**
 * Adds an event listener to the element with this id.
 * @type {(id: string, eventType: string, listener: () => void) => void}
 */
const on = (id, eventType, listener) => byId(id).addEventListener(eventType, listener);
on("previous", "click", () => cycleImage(-1));
on("next", "click", () => cycleImage(1));
for (const id of ["view", "cutout-view"]) on(id, "change", () => goToView(/** @type {View} */ (radioValue(id))));
on("format", "change", () => {
  state.formats[formatKey()] = savePanel.list.value;
  refresh();
});
for (const id of ["choosing", "marks-detail"])
  on(id, "input", () => {
    state.tools = readTools();
    storeState();
    showTools();
  });
on("undo", "click", () => goToStep(history().current - 1));
on("redo", "click", () => goToStep(history().current + 1));
on("history", "change", () => goToStep(find("#history", HTMLSelectElement).selectedIndex));
on("clear", "click", () => applyEdit({ label: "Cut-out: clear", clears: "cutout", values: { keep_rest: "" } }));
on("cancel", "click", () => applyEdit({ label: "Whole objects: off", values: { model: "" } }));
document.addEventListener("keydown", onKey);
listenForFiles(session.mostFileBytes, (index) =>
  request("start", {}).then(({ json }) => {
    session = json;
    goToImage(index);
  }, showError),
);

restoreTools(state.tools);
if (session.names.length) goToImage(state.image);
else {
  document.body.classList.add("empty");
  byId("limit").textContent = String(session.mostFileBytes / 1e6);
  byId("welcome").hidden = false;
  setBusy("image", false);
}
poll();
