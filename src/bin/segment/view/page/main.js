/** Ties the controls, the viewer and the command together. */

import { Controls } from "./controls.js";
import { byId, choose, chosen, find, show } from "./dom.js";
import { ask, newestOnly } from "./server.js";
import { Viewer } from "./viewer.js";

/** @import { Drawn } from "./server.js" */
/** @import { Mark } from "./marks.js" */
/** @import { Point } from "./viewer.js" */

/** What can be saved: its name, its flag and its extensions. */
const OUTPUTS = [
  ["Painted", "output", "png jpg tif"],
  ["Smoothed", "smoothed", "png jpg tif"],
  ["Outlined", "outlines", "png jpg tif"],
  ["Cut-out", "cutout", "png webp tif jpg"],
  ["Shapes", "polygons", "svg geojson json"],
  ["Paint by numbers", "sheet", "pdf svg"],
  ["Labels", "labels", "tif png npy"],
  ["Measurements", "stats", "csv json"],
];
/** @type {Record<string, string>} */
const FLAG_OF_LAYER = { painted: "output", smoothed: "smoothed", outlined: "outlines", cutout: "cutout" };
const MEASUREMENTS = /^(label|area|area_m2|physical_(area|unit)|perimeter|compactness|color|palette(_name)?|mean_\d+)$/;
const MOST_MEASUREMENTS = 14;
const MOST_TRIES = 3;
const DIVIDER_START = 0.42;

const { facts: start } = await ask("start", {});
const output = find("#output", HTMLSelectElement);
let picture = 0;
/** @type {Map<number, Mark[]>} For each picture. */
const allMarks = new Map();
/** @type {Mark[][]} What the present picture's marks were before each change. */
let history = [];
/** @type {Point | null} */
let pointed = null;

const marks = () => allMarks.get(picture) ?? [];

const marksDetail = () => chosen("layer") !== "cutout" && find("#marks-detail", HTMLInputElement).checked;

const choices = () => ({ picture, options: controls.values, marks: marks() });

function wanted() {
  const [flag, extension] = output.value.split(" ");
  return { flag, extension };
}

/** @param {string} message */
function fail(message) {
  show("error", message);
  show("status", "");
  document.body.ariaBusy = "false";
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
  if (window) await viewer.setLayer("input", window, (await ask("input", { picture, window }, signal)).bytes, signal);
}, fail);

const drawResult = newestOnly(async (signal) => {
  const { window } = viewer;
  if (!window) return;
  document.body.ariaBusy = "true";
  const asked = choices();
  /** @param {string} layer */
  const draw = async (layer) => {
    const { facts, bytes } = await ask("draw", { choices: asked, layer, window }, signal);
    await viewer.setLayer("result", window, bytes, signal);
    tell(facts);
    return facts;
  };
  const layer = chosen("layer");
  let drawn = await draw(layer);
  // A request from another tab, or an older one that came late, may cancel the true result.
  for (let tries = 0; drawn.isPreview && tries < MOST_TRIES; tries += 1) {
    await ask("finish", { choices: asked, layer }, signal);
    drawn = await draw(layer);
  }
  if (drawn.hasCurves && layer === "painted") await draw("curved");
  if (layer === "cutout" && !drawn.isPreview) await draw("matted");
  document.body.ariaBusy = "false";
  measure();
}, fail);

const showCommand = newestOnly(
  async (signal) => {
    const { facts } = await ask("command", { choices: choices(), wanted: wanted() }, signal);
    byId("command").classList.remove("refused");
    show("command", facts);
  },
  (message) => {
    byId("command").classList.add("refused");
    show("command", message);
  },
);

const measure = newestOnly(async (signal) => {
  const row = pointed && (await ask("measure", { choices: choices(), pixel: pointed }, signal)).facts;
  const shown = Object.entries(row ?? {}).filter(([name]) => MEASUREMENTS.test(name));
  const items = shown.slice(0, MOST_MEASUREMENTS).flatMap(([name, value]) => {
    const digits = Number.isInteger(value) ? {} : { maximumSignificantDigits: 4 };
    return [
      Object.assign(document.createElement("dt"), { textContent: name }),
      Object.assign(document.createElement("dd"), { textContent: value?.toLocaleString("en", digits) ?? "none" }),
    ];
  });
  byId("measurements").replaceChildren(...items);
  byId("measurements").hidden = !row;
}, fail);

function changed() {
  const isCutting = chosen("layer") === "cutout";
  byId("clicks").hidden = !isCutting;
  find("#undo", HTMLButtonElement).disabled = !history.length;
  find("#clear", HTMLButtonElement).disabled = !marks().length;
  const isMarking = isCutting || marksDetail();
  viewer.canvas.classList.toggle("clicking", isMarking);
  viewer.marks = isMarking ? marks().filter(([name]) => (name === "detail") !== isCutting) : null;
  viewer.paint();
  drawResult();
  showCommand();
}

/** @param {string} layer Also picks it for saving. */
function setLayer(layer) {
  choose("layer", layer);
  output.value = `${FLAG_OF_LAYER[layer]} png`;
  // A cut-out needs the whole picture.
  viewer.setDivider(layer === "cutout" ? 0 : viewer.divider || DIVIDER_START);
  changed();
}

/** @param {Mark[]} next */
function setMarks(next) {
  history.push(marks());
  allMarks.set(picture, next);
  changed();
}

/** @param {Mark} mark It replaces any click on the same pixel. */
function addMark(mark) {
  if (marksDetail()) {
    // A point means a thing, which only a model can find.
    if (mark[0] === "box" || (start.hasModel && mark[0] === "keep")) setMarks([...marks(), ["detail", mark[1]]]);
    return;
  }
  setMarks([...marks().filter(([, text]) => text !== mark[1]), mark]);
  if (chosen("layer") !== "cutout") setLayer("cutout");
}

function undo() {
  allMarks.set(picture, history.pop() ?? marks());
  changed();
}

const open = newestOnly(async (signal) => {
  history = [];
  pointed = null;
  document.title = `${start.names[picture]} · modeseek`;
  document.body.ariaBusy = "true";
  byId("name").textContent = start.names[picture];
  byId("position").textContent = `${picture + 1} of ${start.names.length}`;
  for (const id of ["error", "warnings", "measurements"]) show(id, "");
  show("status", "Opening…");
  viewer.open(null);
  showCommand();
  viewer.open((await ask("open", { picture }, signal)).facts.size);
  changed();
}, fail);

/** @param {number} step */
function stepBy(step) {
  picture = (picture + step + start.names.length) % start.names.length;
  open();
}

async function save() {
  const button = byId("save");
  if (button.ariaBusy === "true") return;
  Object.assign(button, { textContent: "Saving…", ariaBusy: "true" });
  try {
    const { facts, bytes } = await ask("save", { choices: choices(), wanted: wanted() });
    const href = URL.createObjectURL(new Blob([bytes]));
    Object.assign(document.createElement("a"), { href, download: facts.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    show("error", "");
    show("warnings", facts.warnings.join("\n"));
  } catch (error) {
    show("error", error instanceof Error ? error.message : String(error));
  }
  Object.assign(button, { textContent: "Save", ariaBusy: "false" });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.target instanceof HTMLInputElement && event.target.type === "text") return;
  const key = event.key.toLowerCase();
  const centre = event.target === viewer.canvas ? viewer.pixelAt() : null;
  if (event.ctrlKey || event.metaKey) {
    if (key === "z") undo();
  } else if (centre && (key === "k" || key === "d")) addMark([key === "k" ? "keep" : "drop", centre.join(",")]);
  else if (start.names.length > 1 && (key === "n" || key === "p")) stepBy(key === "n" ? 1 : -1);
}

const layerOfPreset = () => (["paint", "denoise"].includes(chosen("preset")) ? "smoothed" : "painted");

const controls = new Controls(start.options, changed);
const viewer = new Viewer({
  moved() {
    drawInput();
    drawResult();
  },
  pointed(pixel) {
    pointed = pixel;
    measure();
  },
  marked: addMark,
});

for (const [name, flag, extensions] of OUTPUTS) {
  for (const extension of extensions.split(" "))
    output.add(new Option(`${name} (.${extension})`, `${flag} ${extension}`));
}
allMarks.set(0, start.marks);

byId("pictures").hidden = start.names.length < 2;
byId("previous").addEventListener("click", () => stepBy(-1));
byId("next").addEventListener("click", () => stepBy(1));
byId("layer").addEventListener("change", () => setLayer(chosen("layer")));
byId("preset").addEventListener("change", () => {
  controls.makeAutomatic();
  setLayer(layerOfPreset());
});
byId("marks-detail").addEventListener("change", changed);
byId("detail").addEventListener("change", () => setMarks(marks().filter(([name]) => name !== "detail")));
byId("undo").addEventListener("click", undo);
byId("clear").addEventListener("click", () => setMarks([]));
byId("save").addEventListener("click", save);
byId("copy").addEventListener("click", () => navigator.clipboard.writeText(byId("command").textContent ?? ""));
output.addEventListener("change", showCommand);
document.addEventListener("keydown", onKey);

setLayer(marks().some(([name]) => name !== "detail") ? "cutout" : layerOfPreset());
open();
