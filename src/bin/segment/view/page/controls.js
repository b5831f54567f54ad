/**
 * The text boxes, sliders and checkboxes that set options. They display the values that they are
 * given and report edits; the history holds the values. A control's id is its option's name.
 */

import { byId, find, radioValue, setRadioValue } from "./dom.js";
import { formatValue, parseValue } from "./numbers.js";

/** @import { OptionValues, UsedSettings } from "./server.js" */

/**
 * A function that is called when the user changes a control.
 * @callback EditListener
 * @param {OptionValues} values The options that changed. An empty value means automatic.
 * @param {string} label A description of the edit, for the history list.
 * @param {boolean} [continuesEdit] Whether this continues the previous edit, as in a slider's drag.
 * @returns {void}
 */

/**
 * The on/off options that a preset or the image may turn on automatically. Unchecking one sets it
 * to "false", whereas unchecking any other option just unsets it.
 */
const AUTOMATIC_SWITCHES = /** @type {const} */ (["curves", "fast", "detail"]);
/** Pairs of options that exclude each other. Setting one option of a pair unsets the other. */
const EXCLUSIVE_PAIRS = [
  ["regions", "merge"],
  ["colors", "palette"],
  ["min_size", "superpixels"],
];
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
/** Number of steps from one end of a slider to the other. It must equal `max` in index.html. */
const SLIDER_STEPS = 200;
/**
 * For raw samples, which have no fixed scale, the colour radius's slider runs from the radius in
 * use divided by this factor to that radius multiplied by it. Larger makes it coarser. Set by hand.
 */
const RAW_RANGE_FACTOR = 10;

/**
 * Returns the text of an input's label.
 * @param {HTMLInputElement} input
 */
const labelOf = (input) => input.labels?.[0].textContent?.trim() ?? "";

/** A text box that sets one option. An empty box leaves the option automatic. */
class Field {
  /** The paragraph under the box that says why the typed text is not valid. */
  error = Object.assign(document.createElement("p"), { className: "field-error", hidden: true, role: "alert" });
  /**
   * The option's current value, or "" if it is automatic. The box may hold newer, unentered text.
   */
  value = "";

  /**
   * Attaches to a text box, whose `data-kind` attribute says how its text is parsed.
   * @param {HTMLInputElement} box
   * @param {EditListener} onEdit
   */
  constructor(box, onEdit) {
    this.box = box;
    this.kind = box.dataset.kind ?? "";
    this.label = labelOf(box);
    this.onEdit = onEdit;
    box.parentElement?.append(this.error);
    box.addEventListener("change", () => this.commit());
  }

  /** Parses the typed text and reports it if it is a new value. Invalid text shows an error. */
  commit() {
    try {
      const value = parseValue(this.kind, this.box.value);
      this.fillBox(value);
      if (value !== this.value) this.reportEdit(value);
    } catch (error) {
      this.showError(error instanceof Error ? error.message : "");
    }
  }

  /**
   * Shows a message under the box and flags the box as invalid. An empty message undoes both.
   * @param {string} message
   */
  showError(message) {
    Object.assign(this.error, { textContent: message, hidden: !message });
    this.box.ariaInvalid = String(Boolean(message));
  }

  /**
   * Replaces the box's text with a value, and clears any error.
   * @param {string} value
   */
  fillBox(value) {
    this.box.value = formatValue(this.kind, value);
    this.showError("");
  }

  /**
   * Tells the listener of the option's new value, and unsets any option that conflicts with it.
   * @param {string} value
   * @param {boolean} [continuesEdit] Whether this continues the previous edit, as in a slider's
   *   drag.
   */
  reportEdit(value, continuesEdit) {
    const pair = (value && EXCLUSIVE_PAIRS.find((names) => names.includes(this.box.id))) || [];
    const values = { ...Object.fromEntries(pair.map((name) => [name, ""])), [this.box.id]: value };
    this.onEdit(values, `${this.label}: ${formatValue(this.kind, value) || "automatic"}`, continuesEdit);
  }

  /**
   * Shows the option's current value. If that has not changed, any text being typed is left alone.
   * @param {string} value
   */
  show(value) {
    if (value !== this.value) this.fillBox(value);
    this.value = value;
  }
}

/** A text box for a number, with a logarithmic slider and a button that resets it to automatic. */
class SliderField extends Field {
  /** Whether the slider is in the middle of a drag, all of which is one step of the history. */
  isDragged = false;

  /**
   * Attaches to a text box, and to the slider and the button in the box's `.number` group.
   * @param {HTMLInputElement} box
   * @param {EditListener} onEdit
   */
  constructor(box, onEdit) {
    super(box, onEdit);
    this.limits = SLIDER_LIMITS[box.id];
    this.group = find(`.number:has(#${box.id})`, HTMLElement);
    this.slider = find('[type="range"]', HTMLInputElement, this.group);
    this.reset = find("button", HTMLButtonElement, this.group);
    this.slider.addEventListener("input", () => {
      const [low, high] = this.limits;
      const value = Number((low * (high / low) ** (this.slider.valueAsNumber / SLIDER_STEPS)).toPrecision(2));
      this.reportEdit(String(this.kind === "whole" ? Math.round(value) : value), this.isDragged);
      this.isDragged = true;
    });
    this.slider.addEventListener("change", () => {
      this.isDragged = false;
    });
    this.reset.addEventListener("click", () => {
      this.reportEdit("");
      this.slider.focus();
    });
  }

  /**
   * Shows the option's current value in the box and on the slider. An empty value means automatic.
   * @param {string} value
   */
  show(value) {
    super.show(value);
    this.reset.disabled = !value;
    this.group.classList.toggle("automatic", !value);
    this.positionSlider();
  }

  /**
   * Shows the value that the server used as the box's placeholder, if the option is automatic.
   * @param {string} value
   */
  showAutomatic(value) {
    if (!this.value) this.box.placeholder = formatValue(this.kind, value);
    this.positionSlider();
  }

  /** Moves the slider to the value that is set, or else to the automatic one, or to the middle. */
  positionSlider() {
    // Values are rounded, so moving the slider while it is in use would undo a small step.
    if (this.value && document.activeElement === this.slider) return;
    const [low, high] = this.limits;
    const shown = this.value || this.box.placeholder;
    const value = shown === "all" ? high : Number.parseFloat(shown) || Math.sqrt(low * high);
    this.slider.value = String((SLIDER_STEPS * Math.log(value / low)) / Math.log(high / low));
  }
}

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
  /** The groups of controls that can move out of the "More" section, in their order within it. */
  groups = [...byId("further").children];

  /**
   * Finds the controls in the page, and reports each change to `onEdit`.
   * @param {EditListener} onEdit
   */
  constructor(onEdit) {
    for (const box of document.querySelectorAll("input")) {
      if (box.id in SLIDER_LIMITS) this.sliders[box.id] = new SliderField(box, onEdit);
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
   * Makes every control show its option's value, and arranges the panel for a result layer.
   * @param {OptionValues} values
   * @param {string} layer
   */
  show(values, layer) {
    this.values = values;
    for (const field of this.fields) field.show(values[field.box.id] ?? "");
    for (const box of this.switches) {
      const isAutomatic = !(box.id in values) && AUTOMATIC_SWITCHES.some((name) => name === box.id);
      if (!isAutomatic) box.checked = (values[box.id] ?? "false") !== "false";
    }
    setRadioValue("preset", values.preset ?? "");
    byId("clicks").hidden = layer !== "cutout";
    byId("look").hidden = layer === "cutout";
    if (layer === "cutout") this.putFirst(["model"]);
    else if (layer === "smoothed") this.putFirst(["spatial", "range"]);
    else if (values.preset === "count") this.putFirst(["min_size"]);
    else this.putFirst([values.preset === "trace" ? "min_size" : "regions", "colors"]);
  }

  /**
   * Moves some options' controls to the top of the panel, and all others back under "More".
   * @param {string[]} names The options that have the most effect on the result on show.
   */
  putFirst(names) {
    const first = this.groups.filter((group) => names.some((name) => group.contains(byId(name))));
    if (first.every((group) => group.parentElement === byId("first"))) return;
    byId("first").replaceChildren(...first);
    byId("further").replaceChildren(...this.groups.filter((group) => !first.includes(group)));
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
    const [low, high] = range.limits;
    // The scale must not shift while the user drags, so a set radius moves it only from far
    // outside.
    if (!range.value || radius < low / 2 || radius > 2 * high)
      range.limits = isRaw ? [radius / RAW_RANGE_FACTOR, radius * RAW_RANGE_FACTOR] : SLIDER_LIMITS.range;
    regions.limits = [1, Math.max(used.fine, 2)];
    spatial.showAutomatic(String(used.spatial));
    range.showAutomatic(used.range.join(","));
    min_size.showAutomatic(String(used.min_size));
    regions.showAutomatic(String(used.regions));
    colors.showAutomatic(String(used.colors ?? "all"));
    for (const name of AUTOMATIC_SWITCHES)
      if (!(name in this.values)) find(`#${name}`, HTMLInputElement).checked = used[name];
  }
}
