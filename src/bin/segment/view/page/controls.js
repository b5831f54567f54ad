/** The controls that stand for options. */

import { byId, choose, chosen, find } from "./dom.js";

/** @import { Chosen, Values } from "./server.js" */

/** Those that a preset may set, and all. */
const AUTOMATIC_SWITCHES = /** @type {const} */ (["curves", "fast", "detail"]);
const SWITCHES = [...AUTOMATIC_SWITCHES, "stacked", "drop_ground"];
const TEXTS = ["paper", "quality"];
const SLIDER_STEPS = 200;

/** A box to type in, and a slider on a logarithmic scale. Empty is automatic. */
class NumberControl {
  /**
   * @param {string} flag
   * @param {[number, number]} limits
   * @param {() => void} changed
   */
  constructor(flag, limits, changed) {
    this.flag = flag;
    this.limits = limits;
    this.group = find(`[data-flag="${flag}"]`, HTMLElement);
    this.box = find(`#${flag}`, HTMLInputElement);
    this.slider = find('[type="range"]', HTMLInputElement, this.group);
    this.reset = find("button", HTMLButtonElement, this.group);
    this.slider.addEventListener("input", () => {
      const [low, high] = this.limits;
      const value = Number((low * (high / low) ** (this.slider.valueAsNumber / SLIDER_STEPS)).toPrecision(2));
      this.box.value = String(flag === "range" || flag === "spatial" ? value : Math.round(value));
      this.mark();
      changed();
    });
    this.box.addEventListener("change", () => {
      this.set(this.box.value);
      changed();
    });
    this.reset.addEventListener("click", () => {
      this.set("");
      this.slider.focus();
      changed();
    });
  }

  get text() {
    return this.box.value.trim();
  }

  mark() {
    this.reset.disabled = !this.text;
    this.group.classList.toggle("automatic", !this.text);
  }

  /** @param {string} text */
  set(text) {
    this.box.value = text;
    this.mark();
    this.placeSlider();
  }

  /** @param {string} text The value in use while it is automatic. */
  suggest(text) {
    if (!this.text) this.box.placeholder = text;
    // Moving it under the user's hand would undo a small step.
    if (!this.text || document.activeElement !== this.slider) this.placeSlider();
  }

  placeSlider() {
    const [low, high] = this.limits;
    const shown = this.text || this.box.placeholder;
    const value = shown === "all" ? high : Number.parseFloat(shown) || Math.sqrt(low * high);
    this.slider.value = String((SLIDER_STEPS * Math.log(value / low)) / Math.log(high / low));
  }
}

export class Controls {
  /**
   * @param {Values} start
   * @param {() => void} changed
   */
  constructor(start, changed) {
    this.spatial = new NumberControl("spatial", [1, 256], changed);
    this.range = new NumberControl("range", [1, 50], changed);
    this.minSize = new NumberControl("min_size", [1, 100_000], changed);
    this.regions = new NumberControl("regions", [1, 2000], changed);
    this.colors = new NumberControl("colors", [2, 256], changed);
    this.numbers = [this.spatial, this.range, this.minSize, this.regions, this.colors];
    // It has no control, and holds until a number of regions is given.
    this.merge = start.merge;
    for (const control of this.numbers) control.set(start[control.flag] ?? "");
    /** @type {Values} The switches that were set, which a preset then leaves alone. */
    this.switches = {};
    for (const flag of SWITCHES) {
      const box = find(`#${flag}`, HTMLInputElement);
      if (flag in start) this.switches[flag] = start[flag];
      box.checked = flag in start && start[flag] !== "false";
      box.addEventListener("change", () => {
        this.switches[flag] = String(box.checked);
        changed();
      });
    }
    this.texts = TEXTS.map((flag) => find(`#${flag}`, HTMLInputElement));
    for (const box of this.texts) {
      box.value = start[box.id] ?? "";
      box.addEventListener("change", changed);
    }
    choose("preset", start.preset ?? "");
  }

  get values() {
    const values = { ...this.switches };
    if (chosen("preset")) values.preset = chosen("preset");
    for (const { flag, text } of this.numbers) if (text) values[flag] = text;
    for (const { id, value } of this.texts) if (value.trim()) values[id] = value;
    if (this.merge && !values.regions) values.merge = this.merge;
    return values;
  }

  makeAutomatic() {
    for (const control of this.numbers) control.set("");
    for (const flag of SWITCHES) if (this.switches[flag] === "false") delete this.switches[flag];
  }

  /** @param {Chosen} values */
  suggest(values) {
    const isRaw = values.space === "raw";
    const [range] = values.range;
    byId("range-unit").textContent = isRaw ? "levels" : "ΔE";
    const [low, high] = this.range.limits;
    if (!this.range.text || range < low / 2 || range > 2 * high)
      this.range.limits = isRaw ? [range / 10, range * 10] : [1, 50];
    this.regions.limits = [1, Math.max(values.fine, 2)];
    this.spatial.suggest(String(values.spatial));
    this.range.suggest(values.range.join(","));
    this.minSize.suggest(String(values.min_size));
    this.regions.suggest(String(values.regions));
    for (const flag of AUTOMATIC_SWITCHES)
      if (!(flag in this.switches)) find(`#${flag}`, HTMLInputElement).checked = values[flag];
    this.colors.suggest(String(values.colors ?? "all"));
  }
}
