/**
 * The side panel's controls, which set options. They display the values that they are given and
 * report edits: the history holds the values, and the server says which controls to offer. A
 * control's id is its option's name.
 */

import { byId, find, radioValue, setRadioValue } from "./dom.js";
import { Field, labelOf, SliderField } from "./fields.js";

/** @import { EditListener } from "./fields.js" */
/** @import { OptionValues, UsedSettings, View } from "./server.js" */

/**
 * The on/off options that a preset or the image may turn on automatically. Unchecking one sets it
 * to "false", whereas unchecking any other option just unsets it.
 */
const AUTOMATIC_SWITCHES = /** @type {const} */ (["curves", "fast", "detail"]);
/**
 * The values at the two ends of each option's slider. They do not limit what can be typed, and
 * those of `range` and `regions` are later adapted to the image. Set by hand.
 * @type {Record<string, [number, number]>}
 */
const SLIDER_LIMITS = {
  spatial: [1, 256],
  range: [1, 50],
  min_size: [1, 100_000],
  regions: [1, 2000],
  colors: [2, 256],
};
/**
 * For raw samples, which have no fixed scale, the colour radius's slider runs from the radius in
 * use divided by this factor to that radius multiplied by it. Larger makes it coarser. Set by hand.
 */
const RAW_RANGE_FACTOR = 10;
/** The options that stand above "More" for a cut-out. */
const FIRST_FOR_CUTOUT = "model keep_rest trim canvas margin background";
/**
 * The options that stand above "More", for a result, or else for a look.
 * @type {Record<string, string>}
 */
const FIRST = {
  choose: FIRST_FOR_CUTOUT,
  cutout: FIRST_FOR_CUTOUT,
  matte: FIRST_FOR_CUTOUT,
  smoothed: "preset spatial range",
  sheet: "preset regions colors paper",
  plain: "preset regions colors",
  poster: "preset regions colors",
  paint: "preset spatial range",
  denoise: "preset spatial range",
  trace: "preset colors min_size stacked drop_ground",
  count: "preset min_size",
};

/** All the controls in the side panel that set an option. */
export class Controls {
  /**
   * Every text box, with or without a slider.
   * @type {Field[]}
   */
  fields = [];
  /**
   * The text boxes that have a slider, by option name.
   * @type {Record<string, SliderField>}
   */
  sliders = {};
  /**
   * The checkboxes of the on/off options.
   * @type {HTMLInputElement[]}
   */
  switches = [];
  /**
   * The options that are currently set. Any other is automatic.
   * @type {OptionValues}
   */
  values = {};
  /** The result and the look for which the controls were last arranged, as one text. */
  arrangedFor = "";
  /** The element that holds each control and its label, in their order under "More". */
  groups = /** @type {HTMLElement[]} */ ([...byId("further").children]);

  /**
   * Finds the controls in the page, and reports each change to `onEdit`.
   * @param {EditListener} onEdit
   */
  constructor(onEdit) {
    for (const box of document.querySelectorAll("input")) {
      if (box.id in SLIDER_LIMITS) this.sliders[box.id] = new SliderField(box, onEdit, SLIDER_LIMITS[box.id]);
      if (box.dataset.kind) this.fields.push(this.sliders[box.id] ?? new Field(box, onEdit));
      if ("switch" in box.dataset) this.switches.push(box);
    }
    for (const box of this.switches) {
      const off = AUTOMATIC_SWITCHES.some((name) => name === box.id) ? "false" : "";
      box.addEventListener("change", () =>
        onEdit({ [box.id]: box.checked ? "true" : off }, `${labelOf(box)}: ${box.checked ? "on" : "off"}`),
      );
    }
    byId("preset").addEventListener("change", () =>
      onEdit({ preset: radioValue("preset") }, `Look: ${radioValue("preset") || "plain"}`),
    );
  }

  /** Applies any text that was typed but not yet entered, and discards it if it is not valid. */
  commit() {
    for (const field of this.fields) {
      field.commit();
      field.fillBox(field.value);
    }
  }

  /**
   * Makes every control show its option's value, and arranges the panel for a result.
   * @param {OptionValues} values
   * @param {View} view
   */
  show(values, view) {
    this.values = values;
    for (const field of this.fields) field.show(values[field.box.id] ?? "");
    for (const box of this.switches) {
      const isAutomatic = !(box.id in values) && AUTOMATIC_SWITCHES.some((name) => name === box.id);
      if (!isAutomatic) box.checked = (values[box.id] ?? "false") !== "false";
    }
    setRadioValue("preset", values.preset ?? "");
    // A value that carries over from another look or result must not act from under "More".
    const first = FIRST[view] ?? FIRST[values.preset ?? "plain"];
    const arrangement = `${view} ${values.preset}`;
    if (arrangement !== this.arrangedFor) this.putFirst([...first.split(" "), ...Object.keys(values)]);
    this.arrangedFor = arrangement;
  }

  /**
   * Shows the controls with these names, and hides all others. Those keep their values.
   * @param {string[]} names
   */
  offer(names) {
    for (const group of this.groups) group.hidden = !names.includes(group.dataset.option ?? "");
  }

  /**
   * Moves some options' controls to the top of the panel, and all others back under "More".
   * @param {string[]} names The options that have the most effect on the result on show.
   */
  putFirst(names) {
    const isFirst = (/** @type {HTMLElement} */ group) => names.includes(group.dataset.option ?? "");
    if (this.groups.every((group) => isFirst(group) === (group.parentElement === byId("first")))) return;
    const focused = document.activeElement;
    byId("first").replaceChildren(...this.groups.filter(isFirst));
    byId("further").replaceChildren(...this.groups.filter((group) => !isFirst(group)));
    if (focused instanceof HTMLElement) focused.focus();
  }

  /**
   * Shows the values that the server chose for the automatic options, and adapts the ends of the
   * sliders to the image.
   * @param {UsedSettings} used
   */
  showAutomatic(used) {
    const { spatial, range, min_size, regions, colors } = this.sliders;
    const isRaw = used.space === "raw";
    const [radius] = used.range;
    byId("range-unit").textContent = isRaw ? "levels" : "ΔE";
    // The scale must not shift while the user drags, so a set radius moves it only from far
    // outside.
    if (!range.value || radius < range.stops[0] / 2 || radius > 2 * Math.max(...range.stops))
      range.setLimits(isRaw ? [radius / RAW_RANGE_FACTOR, radius * RAW_RANGE_FACTOR] : SLIDER_LIMITS.range);
    if (used.fine) regions.setLimits([1, Math.max(used.fine, 2)]);
    spatial.showAutomatic(String(used.spatial));
    range.showAutomatic(used.range.join(","));
    min_size.showAutomatic(String(used.min_size));
    regions.showAutomatic(String(used.regions ?? "none"));
    colors.showAutomatic(String(used.colors ?? "all"));
    for (const name of AUTOMATIC_SWITCHES)
      if (!(name in this.values)) find(`#${name}`, HTMLInputElement).checked = used[name];
  }
}
