/** Ties the controls, the history, the canvas and the command together. */

import { Controls } from "./controls.js";
import { byId, choose, chosen, find, show } from "./dom.js";
import { outcome, record, remember, restore } from "./history.js";
import { isOfCutout } from "./marks.js";
import { cellText } from "./numbers.js";
import { Saving } from "./saving.js";
import { add, ask, newestOnly, Stopped } from "./server.js";
import { Viewer } from "./viewer.js";

/** @import { Step } from "./history.js" */
/** @import { Mark } from "./marks.js" */
/** @import { Drawn, Values } from "./server.js" */
/** @import { Point } from "./viewer.js" */

const MEASUREMENTS = /^(label|area|area_m2|physical_(area|unit)|perimeter|compactness|color|palette(_name)?|mean_.+)$/;
const MOST_TRIES = 3;
const DIVIDER_START = 0.42;
/** In milliseconds. */
const PULSE = 500;

let { facts: start } = await ask("start", {});
const work = restore();
/** Which picture the canvas has, and at what size. */
let opened = "";
/** Of its files. */
let version = "";
/** @type {Point | null} */
let pointed = null;
/** Marks are checked one after another, so that they keep their order. */
let marking = Promise.resolve();

const history = () => work.histories[work.picture];
const choices = () => ({ picture: work.picture, ...outcome(history(), viewer.size) });
const marksDetail = () => history().layer !== "cutout" && find("#marks-detail", HTMLInputElement).checked;
/** @param {Values} options */
const layerOf = ({ preset }) => (["paint", "denoise"].includes(preset) ? "smoothed" : "painted");

/** @param {boolean} isBusy */
function setBusy(isBusy) {
  document.body.ariaBusy = String(isBusy);
  byId("busy").removeAttribute("value");
}

/** @param {boolean} isStopped */
function setStopped(isStopped) {
  byId("stopped").hidden = !isStopped;
  for (const part of [find("header", HTMLElement), byId("settings"), viewer.canvas]) part.inert = isStopped;
}

/** @param {Error} error */
function fail(error) {
  setBusy(false);
  if (error instanceof Stopped) return setStopped(true);
  show("error", error.message);
  show("status", "");
}

/** @param {Drawn} facts */
function tell({ isPreview, chosen: values, warnings }) {
  show("error", "");
  show("warnings", warnings.join("\n"));
  byId("status").classList.toggle("preview", isPreview);
  const count = values && `${values.regions.toLocaleString("en")} ${values.regions === 1 ? "region" : "regions"}`;
  const facts = [viewer.size?.join(" × "), count].filter(Boolean).join(" · ");
  show("status", isPreview ? "Preview · the true result follows" : facts);
  if (values) controls.suggest(values);
}

const drawInput = newestOnly(async (signal) => {
  const { window } = viewer;
  if (!window) return;
  const { bytes } = await ask("input", { choices: choices(), window }, signal);
  await viewer.setLayer("input", window, bytes, signal);
}, fail);

const drawResult = newestOnly(async (signal) => {
  const { window } = viewer;
  if (!window) return;
  setBusy(true);
  const asked = choices();
  /** @param {string} layer */
  const draw = async (layer) => {
    const { facts, bytes } = await ask("draw", { choices: asked, layer, window }, signal);
    viewer.background = facts.background;
    await viewer.setLayer("result", window, bytes, signal);
    tell(facts);
    return facts;
  };
  const { layer } = history();
  let drawn = await draw(layer);
  // An older request that came late may cancel the true result.
  for (let tries = 0; drawn.isPreview && tries < MOST_TRIES; tries += 1) {
    await ask("finish", { choices: asked, layer }, signal);
    drawn = await draw(layer);
  }
  if (drawn.hasCurves && layer === "painted") await draw("curved");
  if (layer === "cutout" && !drawn.isPreview) await draw("matted");
  setBusy(false);
  measure();
}, fail);

const measure = newestOnly(async (signal) => {
  const row = pointed && (await ask("measure", { choices: choices(), pixel: pointed }, signal)).facts;
  const shown = Object.entries(row ?? {}).filter(([name]) => MEASUREMENTS.test(name));
  const items = shown.map(([name, value]) => {
    const item = document.createElement("div");
    item.append(
      Object.assign(document.createElement("dt"), { textContent: name }),
      Object.assign(document.createElement("dd"), { textContent: cellText(value) }),
    );
    return item;
  });
  byId("measurements").replaceChildren(...items);
  byId("measurements").hidden = !row;
}, fail);

/** Reads the picture, and keeps the zoom if it has the size that it had. */
const open = newestOnly(async (signal) => {
  setBusy(true);
  ({ version } = (await ask("pulse", { choices: choices() }, signal)).facts);
  const { facts: size } = await ask("size", { choices: choices() }, signal);
  history().steps[0].size ??= size;
  if (String(size) !== String(viewer.size)) viewer.open(size);
  drawInput();
  refresh();
}, fail);

function showHistory() {
  const { steps, at } = history();
  const list = find("#history", HTMLSelectElement);
  list.replaceChildren(...steps.map(({ label }) => new Option(label)));
  list.selectedIndex = at;
  find("#undo", HTMLButtonElement).disabled = at === 0;
  find("#redo", HTMLButtonElement).disabled = at === steps.length - 1;
}

/** Makes all that is shown follow from the work. */
function refresh() {
  const { layer } = history();
  const { options, marks } = choices();
  remember(work);
  showHistory();
  // A cut-out needs the whole picture.
  if (byId("clicks").hidden === (layer === "cutout")) viewer.setDivider(layer === "cutout" ? 0 : DIVIDER_START);
  controls.show(options, layer);
  saving.offer(work.output, layer);
  choose("layer", layer);
  find("#clear", HTMLButtonElement).disabled = !marks.some(isOfCutout);
  const isMarking = layer === "cutout" || marksDetail();
  viewer.canvas.classList.toggle("clicking", isMarking);
  viewer.marks = isMarking ? marks.filter((mark) => isOfCutout(mark) === (layer === "cutout")) : null;

  const wanted = `${work.picture} ${options.resize}`;
  if (wanted !== opened) {
    opened = wanted;
    pointed = null;
    for (const id of ["error", "warnings", "measurements", "command"]) show(id, "");
    show("status", "Opening…");
    viewer.open(null);
    return open();
  }
  viewer.paint();
  drawResult();
  if (viewer.size) saving.showCommand();
}

/** @param {string} layer */
function setLayer(layer) {
  // An output that was picked for the other kind of result no longer applies.
  if ((layer === "cutout") !== (history().layer === "cutout")) work.output = "";
  history().layer = layer;
}

/**
 * @param {Partial<Step> & { label: string }} step
 * @param {boolean} [replaces]
 */
function act(step, replaces) {
  const layer = step.layer ?? history().layer;
  record(history(), { ...step, layer, size: viewer.size }, replaces);
  show("notice", "");
  setLayer(layer);
  refresh();
}

/** @param {number} at Goes to that step, and shows the layer in which the change is seen. */
function travel(at) {
  const { steps, at: from } = history();
  if (!steps[at]) return;
  const isOfLook = at < from && "preset" in (steps[at + 1].values ?? {});
  history().at = at;
  setLayer(isOfLook ? layerOf(choices().options) : steps[at < from ? at + 1 : at].layer);
  refresh();
}

/** @param {Mark} mark */
async function addMark(mark) {
  const [name, text] = mark;
  const { options, marks } = choices();
  const isClick = name === "keep" || name === "drop";
  if (isClick && !(await ask("probe", { choices: choices(), pixel: text.split(",").map(Number) })).facts)
    return show("notice", "That place is transparent, so the click was passed over.");
  if (marksDetail()) {
    // A point means a thing, which only a model can find.
    if (name === "box" || options.model) act({ label: `Detail at ${text}`, marks: [["detail", text]] });
    else show("notice", "Drag a box, or turn on Whole things to click on one.");
    return;
  }
  // After drops alone the rest is what shows as kept, and must not vanish.
  const kinds = new Set(marks.map(([kind]) => kind));
  const addsToRest =
    (name === "keep" || name === "box") && kinds.has("drop") && !kinds.has("keep") && !kinds.has("box");
  const label = name.endsWith("stroke") ? `Brush: ${name.split("_")[0]}` : `Cut-out: ${name} ${text}`;
  act({ label, layer: "cutout", marks: [mark], values: addsToRest ? { keep_rest: "true" } : {} });
}

/** @param {Mark} mark */
function queueMark(mark) {
  marking = marking.then(() => addMark(mark)).catch(fail);
}

/** @param {number} picture One that was never changed takes the settings of the one before. */
function goTo(picture) {
  const before = history();
  if (!(work.histories[picture]?.steps.length > 1)) {
    const { keep_rest: _, ...inherited } = before ? choices().options : start.options;
    const [values, marks] = before
      ? [inherited, work.histories[picture]?.steps[0].marks]
      : [start.options, start.marks];
    const layer = before?.layer ?? (start.marks.some(isOfCutout) ? "cutout" : layerOf(values));
    work.histories[picture] = { steps: [{ label: "Start", layer, values, marks }], at: 0, layer };
  }
  work.picture = picture;
  showPicture();
}

function showPicture() {
  const { names } = start;
  document.title = `${names[work.picture]} · modeseek`;
  byId("name").textContent = names[work.picture];
  byId("position").textContent = `${work.picture + 1} of ${names.length}`;
  byId("pictures").hidden = names.length < 2;
  byId("welcome").hidden = true;
  document.body.classList.remove("empty");
  show("notice", "");
  refresh();
}

/** @param {number} step */
function stepBy(step) {
  controls.commit();
  goTo((work.picture + step + start.names.length) % start.names.length);
}

/** @param {File[]} files */
async function addFiles(files) {
  const large = files.find((file) => file.size > start.mostFileBytes);
  if (large)
    throw new Error(`${large.name}: a dropped file may have ${start.mostFileBytes / 1e6} MB; start the viewer on it`);
  const pictures = [];
  try {
    for (const file of files) pictures.push(await add(file));
  } finally {
    start = (await ask("start", {})).facts;
    if (pictures.length) goTo(pictures[0]);
  }
}

/** Sees whether the command runs, how far its work is, and whether the file has changed. */
async function pulse() {
  const before = [opened, version];
  try {
    const { facts } = await ask("pulse", opened ? { choices: { ...choices(), marks: [] } } : {});
    setStopped(false);
    const bar = find("#busy", HTMLProgressElement);
    if (facts.progress && facts.progress < 1) bar.value = facts.progress;
    else bar.removeAttribute("value");
    if (opened && String(before) === String([opened, version]) && facts.version !== version) open();
  } catch (error) {
    if (error instanceof Stopped) fail(error);
  }
  setTimeout(pulse, PULSE);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (!opened || byId("settings").inert || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "z" && key !== "y") return;
    event.preventDefault();
    controls.commit();
    return travel(history().at + (key === "y" || event.shiftKey ? 1 : -1));
  }
  if (target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type === "text")) return;
  const centre = target === viewer.canvas ? viewer.pixelAt() : null;
  if (centre && (key === "k" || key === "d")) queueMark([key === "k" ? "keep" : "drop", centre.join(",")]);
  else if (start.names.length > 1 && (key === "n" || key === "p")) stepBy(key === "n" ? 1 : -1);
}

const saving = new Saving(choices, fail);
const controls = new Controls((values, label, goesOn) => {
  const layer = "preset" in values ? layerOf(values) : undefined;
  act({ label, values, layer, clears: values.detail === "false" ? "detail" : undefined }, goesOn);
});
const viewer = new Viewer({
  moved() {
    drawInput();
    drawResult();
  },
  pointed(pixel) {
    pointed = pixel;
    measure();
  },
  marked: queueMark,
});

/** @type {(id: string, kind: string, listener: () => void) => void} */
const on = (id, kind, listener) => byId(id).addEventListener(kind, listener);
on("previous", "click", () => stepBy(-1));
on("next", "click", () => stepBy(1));
on("layer", "change", () => {
  setLayer(chosen("layer"));
  // The list follows, unless it names a file that is no picture of a layer.
  if (/^(output|smoothed|outlines) /.test(work.output)) work.output = "";
  refresh();
});
on("output", "change", () => {
  work.output = saving.list.value;
  remember(work);
  saving.showCommand();
});
on("marks-detail", "change", refresh);
on("undo", "click", () => travel(history().at - 1));
on("redo", "click", () => travel(history().at + 1));
on("history", "change", () => travel(find("#history", HTMLSelectElement).selectedIndex));
on("clear", "click", () => act({ label: "Cut-out: clear", clears: "cutout", values: { keep_rest: "" } }));
const picker = find("#files", HTMLInputElement);
on("open", "click", () => picker.click());
on("files", "change", () => {
  addFiles([...(picker.files ?? [])]).catch(fail);
  picker.value = "";
});
document.addEventListener("keydown", onKey);
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  addFiles([...(event.dataTransfer?.files ?? [])]).catch(fail);
});

viewer.setDivider(DIVIDER_START);
if (history()) showPicture();
else if (start.names.length) goTo(0);
else {
  document.body.classList.add("empty");
  byId("limit").textContent = String(start.mostFileBytes / 1e6);
  byId("welcome").hidden = false;
  setBusy(false);
}
pulse();
