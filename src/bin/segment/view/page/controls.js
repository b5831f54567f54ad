/** The controls that stand for options. They show values and report edits, and keep no state. */

import { byId, choose, chosen, find } from "./dom.js";
import { read, written } from "./numbers.js";

/** @import { Chosen, Values } from "./server.js" */
/**
 * @callback Edited
 * @param {Values} values An empty one makes its option automatic.
 * @param {string} label For the history.
 * @param {boolean} [goesOn] It is part of the edit before, as a slider is still being dragged.
 * @returns {void}
 */

/** The switches that a look may turn on, so that off is a choice too. */
const AUTOMATIC_SWITCHES = /** @type {const} */ (["curves", "fast", "detail"]);
/** Of each pair, one replaces the other. */
const RIVALS = [
  ["regions", "merge"],
  ["colors", "palette"],
  ["min_size", "superpixels"],
];
/** @type {Record<string, [number, number]>} */
const LIMITS = { spatial: [1, 256], range: [1, 50], min_size: [1, 100_000], regions: [1, 2000], colors: [2, 256] };
const SLIDER_STEPS = 200;

/** @param {HTMLInputElement} input */
const nameOf = (input) => input.labels?.[0].textContent?.trim() ?? "";

/** A box to type in. Empty is automatic. */
class Field {
  refusal = Object.assign(document.createElement("p"), { className: "refusal", hidden: true, role: "alert" });
  /** The option's text. */
  value = "";

  /**
   * @param {HTMLInputElement} box
   * @param {Edited} edited
   */
  constructor(box, edited) {
    this.box = box;
    this.kind = box.dataset.kind ?? "";
    this.name = nameOf(box);
    this.edited = edited;
    box.parentElement?.append(this.refusal);
    box.addEventListener("change", () => this.commit());
  }

  /** Takes what was typed, or says at the box why not. */
  commit() {
    try {
      const value = read(this.kind, this.box.value);
      this.display(value);
      if (value !== this.value) this.edit(value);
    } catch (error) {
      this.refuse(error instanceof Error ? error.message : "");
    }
  }

  /** @param {string} why */
  refuse(why) {
    Object.assign(this.refusal, { textContent: why, hidden: !why });
    this.box.ariaInvalid = String(Boolean(why));
  }

  /** @param {string} value */
  display(value) {
    this.box.value = written(this.kind, value);
    this.refuse("");
  }

  /**
   * @param {string} value
   * @param {boolean} [goesOn]
   */
  edit(value, goesOn) {
    const pair = (value && RIVALS.find((names) => names.includes(this.box.id))) || [];
    const values = { ...Object.fromEntries(pair.map((name) => [name, ""])), [this.box.id]: value };
    this.edited(values, `${this.name}: ${written(this.kind, value) || "automatic"}`, goesOn);
  }

  /** @param {string} value */
  show(value) {
    // What is being typed stays.
    if (value !== this.value) this.display(value);
    this.value = value;
  }
}

/** A box with a slider on a logarithmic scale. */
class SlidingField extends Field {
  isDragged = false;

  /**
   * @param {HTMLInputElement} box
   * @param {Edited} edited
   */
  constructor(box, edited) {
    super(box, edited);
    this.limits = LIMITS[box.id];
    this.group = find(`.number:has(#${box.id})`, HTMLElement);
    this.slider = find('[type="range"]', HTMLInputElement, this.group);
    this.reset = find("button", HTMLButtonElement, this.group);
    this.slider.addEventListener("input", () => {
      const [low, high] = this.limits;
      const value = Number((low * (high / low) ** (this.slider.valueAsNumber / SLIDER_STEPS)).toPrecision(2));
      this.edit(String(this.kind === "whole" ? Math.round(value) : value), this.isDragged);
      this.isDragged = true;
    });
    this.slider.addEventListener("change", () => {
      this.isDragged = false;
    });
    this.reset.addEventListener("click", () => {
      this.edit("");
      this.slider.focus();
    });
  }

  /** @param {string} value */
  show(value) {
    super.show(value);
    this.reset.disabled = !value;
    this.group.classList.toggle("automatic", !value);
    this.placeSlider();
  }

  /** @param {string} value The one in use while it is automatic. */
  suggest(value) {
    if (!this.value) this.box.placeholder = written(this.kind, value);
    this.placeSlider();
  }

  placeSlider() {
    // Moving it under the user's hand would undo a small step.
    if (this.value && document.activeElement === this.slider) return;
    const [low, high] = this.limits;
    const shown = this.value || this.box.placeholder;
    const value = shown === "all" ? high : Number.parseFloat(shown) || Math.sqrt(low * high);
    this.slider.value = String((SLIDER_STEPS * Math.log(value / low)) / Math.log(high / low));
  }
}

export class Controls {
  /** @type {Field[]} */
  fields = [];
  /** @type {Record<string, SlidingField>} */
  sliding = {};
  /** @type {HTMLInputElement[]} */
  switches = [];
  /** @type {Values} */
  values = {};
  /** The groups that the first screen may show, in their order under More. */
  groups = [...byId("further").children];

  /** @param {Edited} edited */
  constructor(edited) {
    for (const box of document.querySelectorAll("input")) {
      if (box.id in LIMITS) this.sliding[box.id] = new SlidingField(box, edited);
      if (box.dataset.kind) this.fields.push(this.sliding[box.id] ?? new Field(box, edited));
      if ("switch" in box.dataset) this.switches.push(box);
    }
    for (const box of this.switches) {
      const off = AUTOMATIC_SWITCHES.some((name) => name === box.id) ? "false" : "";
      box.addEventListener("change", () =>
        edited({ [box.id]: box.checked ? "true" : off }, `${nameOf(box)}: ${box.checked ? "on" : "off"}`),
      );
    }
    byId("preset").addEventListener("change", () =>
      edited({ preset: chosen("preset") }, `Look: ${chosen("preset") || "plain"}`),
    );
  }

  /** Takes what is typed and not yet entered, and forgets it if it is refused. */
  commit() {
    for (const field of this.fields) {
      field.commit();
      field.display(field.value);
    }
  }

  /**
   * @param {Values} values
   * @param {string} layer
   */
  show(values, layer) {
    this.values = values;
    for (const field of this.fields) field.show(values[field.box.id] ?? "");
    for (const box of this.switches) {
      const isAutomatic = !(box.id in values) && AUTOMATIC_SWITCHES.some((name) => name === box.id);
      if (!isAutomatic) box.checked = (values[box.id] ?? "false") !== "false";
    }
    choose("preset", values.preset ?? "");
    byId("clicks").hidden = layer !== "cutout";
    byId("look").hidden = layer === "cutout";
    if (layer === "cutout") this.putFirst(["model"]);
    else if (layer === "smoothed") this.putFirst(["spatial", "range"]);
    else this.putFirst([values.preset === "trace" ? "min_size" : "regions", "colors"]);
  }

  /** @param {string[]} names The options that change most of what is shown. All others go under More. */
  putFirst(names) {
    const first = this.groups.filter((group) => names.some((name) => group.contains(byId(name))));
    if (first.every((group) => group.parentElement === byId("first"))) return;
    byId("first").replaceChildren(...first);
    byId("further").replaceChildren(...this.groups.filter((group) => !first.includes(group)));
  }

  /** @param {Chosen} values */
  suggest(values) {
    const { spatial, range, min_size, regions, colors } = this.sliding;
    const isRaw = values.space === "raw";
    const [reach] = values.range;
    byId("range-unit").textContent = isRaw ? "levels" : "ΔE";
    const [low, high] = range.limits;
    if (!range.value || reach < low / 2 || reach > 2 * high)
      range.limits = isRaw ? [reach / 10, reach * 10] : LIMITS.range;
    regions.limits = [1, Math.max(values.fine, 2)];
    spatial.suggest(String(values.spatial));
    range.suggest(values.range.join(","));
    min_size.suggest(String(values.min_size));
    regions.suggest(String(values.regions));
    colors.suggest(String(values.colors ?? "all"));
    for (const name of AUTOMATIC_SWITCHES)
      if (!(name in this.values)) find(`#${name}`, HTMLInputElement).checked = values[name];
  }
}
