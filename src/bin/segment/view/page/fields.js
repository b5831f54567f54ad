/** Text boxes that set one option each, with or without a slider. */

import { find } from "./dom.js";
import { formatValue, parseValue } from "./numbers.js";

/** @import { OptionValues } from "./server.js" */

/**
 * A function that is called when the user changes a control.
 * @callback EditListener
 * @param {OptionValues} values The options that changed. An empty value means automatic.
 * @param {string} label A description of the edit, for the history list.
 * @param {string} [gesture] An id that all edits from one drag of a slider share.
 * @returns {void}
 */

/** The most positions that a slider has. More make it finer, and slower to move by keyboard. */
const MAX_STOPS = 200;

/**
 * Returns the text of an input's label.
 * @param {HTMLInputElement} input
 */
export const labelOf = (input) => input.labels?.[0].textContent?.trim() ?? "";

/** A text box that sets one option. An empty box leaves the option automatic. */
export class Field {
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

  /**
   * Converts typed text to the option's value. The placeholder's words stand for an empty box, and
   * so does "none".
   * @param {string} text
   */
  parse(text) {
    return ["none", this.box.placeholder].includes(text.trim().toLowerCase()) ? "" : parseValue(this.kind, text);
  }

  /** Parses the typed text and reports it if it is a new value. Invalid text shows an error. */
  commit() {
    try {
      const value = this.parse(this.box.value);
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
   * Tells the listener of the option's new value.
   * @param {string} value
   * @param {string} [gesture] An id that all edits from one drag of a slider share.
   */
  reportEdit(value, gesture) {
    this.onEdit({ [this.box.id]: value }, `${this.label}: ${formatValue(this.kind, value) || "automatic"}`, gesture);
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

/**
 * A text box for a number, with a logarithmic slider and a button that resets it to automatic. Each
 * position of the slider has another value, so that every move is a change.
 */
export class SliderField extends Field {
  /**
   * The value at each position of the slider, in rising order.
   * @type {number[]}
   */
  stops = [];
  /** The id of the latest drag of the slider, or press of a key on it. */
  gesture = "";

  /**
   * Attaches to a text box, and to the slider and the button in the box's `.number` group.
   * @param {HTMLInputElement} box
   * @param {EditListener} onEdit
   * @param {[number, number]} limits The values at the two ends of the slider.
   */
  constructor(box, onEdit, limits) {
    super(box, onEdit);
    this.group = find(`.number:has(#${box.id})`, HTMLElement);
    this.slider = find('[type="range"]', HTMLInputElement, this.group);
    this.reset = find("button", HTMLButtonElement, this.group);
    this.setLimits(limits);
    const startGesture = (/** @type {Event} */ event) => {
      if (!(event instanceof KeyboardEvent && event.repeat)) this.gesture = crypto.randomUUID();
    };
    this.slider.addEventListener("pointerdown", startGesture);
    this.slider.addEventListener("keydown", startGesture);
    this.slider.addEventListener("input", () =>
      this.reportEdit(String(this.stops[this.slider.valueAsNumber]), this.gesture),
    );
    this.reset.addEventListener("click", () => {
      this.reportEdit("");
      this.slider.focus();
    });
  }

  /**
   * Spreads round values between two limits over the slider.
   * @param {[number, number]} limits
   */
  setLimits([low, high]) {
    const stops = Array.from({ length: MAX_STOPS }, (_, index) => {
      const value = Number((low * (high / low) ** (index / (MAX_STOPS - 1))).toPrecision(2));
      return this.kind === "whole" ? Math.min(Math.round(value), high) : value;
    });
    this.stops = [...new Set(stops)];
    this.slider.max = String(this.stops.length - 1);
  }

  /**
   * Parses the typed text. The placeholder is the automatic value, so typing it sets that value.
   * @param {string} text
   */
  parse(text) {
    return /^\s*none\s*$/i.test(text) ? "" : parseValue(this.kind, text);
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

  /** Moves the slider to the value that is set, or else to the automatic one, or to its upper end. */
  positionSlider() {
    const shown = this.value || this.box.placeholder;
    const value = Number.parseFloat(shown) || this.stops[this.stops.length - 1];
    const gaps = this.stops.map((stop) => Math.abs(stop - value));
    this.slider.value = String(gaps.indexOf(Math.min(...gaps)));
    this.slider.ariaValueText = shown;
  }
}
