/** The panel that saves a result or its look, and shows the command line that writes the same file. */

import { byId, find, showText } from "./dom.js";
import { newestOnly, request, ServerStopped } from "./server.js";

/** @import { Choices } from "./server.js" */

/** The outputs that can be saved. Each row has a label, the command's flag and file extensions. */
const OUTPUTS = [
  ["Painted", "output", "png jpg webp tif"],
  ["Smoothed", "smoothed", "png jpg webp tif"],
  ["Outlined", "outlines", "png jpg tif"],
  ["Cut-out", "cutout", "png webp tif jpg"],
  ["Matte", "matte", "png tif"],
  ["Shapes", "polygons", "svg pdf geojson json"],
  ["Paint by numbers", "sheet", "pdf svg"],
  ["Labels", "labels", "tif png npy"],
  ["Measurements", "stats", "csv json"],
];
/**
 * For each result layer that the canvas can show, the command's flag that saves it.
 * @type {Record<string, string>}
 */
const FLAG_OF_LAYER = { painted: "output", smoothed: "smoothed", outlined: "outlines", cutout: "cutout" };
/**
 * How long a saved file stays in the page's memory, in milliseconds. A larger value gives the
 * browser more time to start the download. Set by hand.
 */
const DOWNLOAD_LIFETIME_MS = 60_000;

/** The list of outputs, the Save buttons, and the equivalent command line with its Copy button. */
export class SavePanel {
  /** The list of outputs. Each value is a flag and an extension, such as "polygons svg". */
  list = find("#output", HTMLSelectElement);

  /**
   * Fills the list of outputs and connects the buttons.
   * @param {() => Choices} choices Returns the current image, options and marks.
   * @param {(error: Error) => void} onError Called if saving fails or the server has stopped.
   */
  constructor(choices, onError) {
    this.choices = choices;
    for (const [label, flag, extensions] of OUTPUTS) {
      for (const extension of extensions.split(" "))
        this.list.add(new Option(`${label} (.${extension})`, `${flag} ${extension}`));
    }
    const command = byId("command");
    /** Shows the command line for the selected output, or the reason why it cannot be written. */
    this.showCommand = newestOnly(
      async (signal) => {
        showText("command", (await request("command", this.requestFields, signal)).json);
        command.classList.remove("refused");
      },
      (error) => {
        if (error instanceof ServerStopped) return onError(error);
        showText("command", error.message);
        command.classList.add("refused");
      },
    );
    byId("save").addEventListener("click", () => this.save().catch(onError));
    byId("save-look").addEventListener("click", () => this.download("look").catch(onError));
    byId("copy").addEventListener("click", () => navigator.clipboard.writeText(command.textContent ?? ""));
  }

  /** The parameters of a "command", "save" or "look" request for the selected output. */
  get requestFields() {
    const [flag, extension] = this.list.value.split(" ");
    return { choices: this.choices(), wanted: { flag, extension } };
  }

  /**
   * Selects the output that the user picked, or else a PNG of the layer on the canvas.
   * @param {string} picked A value of the list, or "" if the user has picked none.
   * @param {string} layer
   */
  selectOutput(picked, layer) {
    this.list.value = picked || `${FLAG_OF_LAYER[layer]} png`;
  }

  /** Downloads the selected output from the server. Does nothing while a save is under way. */
  async save() {
    const button = byId("save");
    if (button.ariaBusy === "true") return;
    Object.assign(button, { textContent: "Saving…", ariaBusy: "true" });
    try {
      await this.download("save");
    } finally {
      Object.assign(button, { textContent: "Save", ariaBusy: "false" });
    }
  }

  /**
   * Asks the server for a file, and hands it to the browser.
   * @param {"save" | "look"} ask Whether that is the selected output, or the flags that make it.
   */
  async download(ask) {
    const { json, bytes } = await request(ask, this.requestFields);
    const href = URL.createObjectURL(new Blob([bytes]));
    Object.assign(document.createElement("a"), { href, download: json.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
    showText("error", "");
    showText("warnings", json.warnings.join("\n"));
  }
}
