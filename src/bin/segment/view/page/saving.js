/** The choice of an output, saving it, and the command that writes the same. */

import { byId, find, show } from "./dom.js";
import { ask, newestOnly, Stopped } from "./server.js";

/** @import { Choices } from "./server.js" */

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

export class Saving {
  list = find("#output", HTMLSelectElement);

  /**
   * @param {() => Choices} choices
   * @param {(error: Error) => void} fail
   */
  constructor(choices, fail) {
    this.choices = choices;
    for (const [name, flag, extensions] of OUTPUTS) {
      for (const extension of extensions.split(" "))
        this.list.add(new Option(`${name} (.${extension})`, `${flag} ${extension}`));
    }
    const command = byId("command");
    this.showCommand = newestOnly(
      async (signal) => {
        show("command", (await ask("command", this.details, signal)).facts);
        command.classList.remove("refused");
      },
      (error) => {
        if (error instanceof Stopped) return fail(error);
        show("command", error.message);
        command.classList.add("refused");
      },
    );
    byId("save").addEventListener("click", () => this.save().catch(fail));
    byId("copy").addEventListener("click", () => navigator.clipboard.writeText(command.textContent ?? ""));
  }

  get details() {
    const [flag, extension] = this.list.value.split(" ");
    return { choices: this.choices(), wanted: { flag, extension } };
  }

  /**
   * @param {string} picked The output that the user picked, if any.
   * @param {string} layer Otherwise this is saved.
   */
  offer(picked, layer) {
    this.list.value = picked || `${FLAG_OF_LAYER[layer]} png`;
  }

  async save() {
    const button = byId("save");
    if (button.ariaBusy === "true") return;
    Object.assign(button, { textContent: "Saving…", ariaBusy: "true" });
    try {
      const { facts, bytes } = await ask("save", this.details);
      const href = URL.createObjectURL(new Blob([bytes]));
      Object.assign(document.createElement("a"), { href, download: facts.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      show("error", "");
      show("warnings", facts.warnings.join("\n"));
    } finally {
      Object.assign(button, { textContent: "Save", ariaBusy: "false" });
    }
  }
}
