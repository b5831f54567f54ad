/** The panel that saves the result or its look, and shows the command line that writes the same file. */

import { byId, find, radioValue, setRadioValue } from "./dom.js";
import { request, ServerStopped } from "./server.js";

/** @import { Choices, Commands, Plan } from "./server.js" */

/**
 * How long a saved file stays in the page's memory, in milliseconds. A larger value gives the
 * browser more time to start the download. Set by hand.
 */
const DOWNLOAD_LIFETIME_MS = 60_000;
/** How long the Copy button says that it has copied, in milliseconds. Set by hand. */
const COPIED_MS = 2000;

/** The list of formats, the Save buttons, and the equivalent command line with its Copy button. */
export class SavePanel {
  /** The list of the formats in which the result on show can be saved. */
  list = find("#format", HTMLSelectElement);
  /**
   * The commands for the latest choices that the server has answered, or null if there are none.
   * @type {Commands | null}
   */
  commands = null;
  /** The reason why there are no commands. */
  refusal = "";

  /**
   * Connects the buttons.
   * @param {() => Promise<Choices>} choices Resolves to the current choices, once their image is read.
   * @param {(error: Error) => void} onError Called if saving or copying fails.
   */
  constructor(choices, onError) {
    this.choices = choices;
    byId("save").addEventListener("click", () => this.save().catch(onError));
    byId("save-look").addEventListener("click", () => this.download("look").catch(onError));
    byId("copy").addEventListener("click", () => this.copy().catch(onError));
    byId("scope").addEventListener("change", () => this.showCommands(this.commands, this.refusal));
  }

  /**
   * Shows the formats and the commands that the server offers.
   * @param {Plan} plan
   */
  show({ formats, format, commands, refusal }) {
    // A list that is replaced would close while the user looks through it.
    if (String(formats.map(([id]) => id)) !== String([...this.list.options].map(({ value }) => value)))
      this.list.replaceChildren(...formats.map(([id, label]) => new Option(label, id)));
    this.list.value = format;
    this.showCommands(commands, refusal ?? "");
  }

  /**
   * Shows the command for this image or for the whole batch, or else the reason why there is none.
   * @param {Commands | null} commands
   * @param {string} refusal
   */
  showCommands(commands, refusal) {
    Object.assign(this, { commands, refusal });
    if (commands) {
      if (!commands.batch) setRadioValue("scope", "image");
      byId("scope").hidden = !commands.batch;
      byId("command-hint").hidden = Boolean(commands.batch);
    }
    const text = commands?.[radioValue("scope") === "batch" ? "batch" : "image"] ?? refusal;
    // Each word is an element, so that a line does not break at the hyphens of a flag.
    const word = (/** @type {string} */ textContent) => Object.assign(document.createElement("span"), { textContent });
    byId("command").replaceChildren(...text.split(/(?<= )/).map(word));
    byId("command").classList.toggle("refused", !commands);
    for (const id of ["#copy", "#save"]) find(id, HTMLButtonElement).disabled = Boolean(refusal);
    byId("resume").textContent = commands?.view ?? "segment --view";
  }

  /** Copies the command. It is asked for anew, since the click itself may have entered typed text. */
  async copy() {
    try {
      this.showCommands((await request("commands", { choices: await this.choices() })).json, "");
    } catch (error) {
      if (!(error instanceof ServerStopped && this.commands)) throw error;
    }
    await navigator.clipboard.writeText(byId("command").textContent ?? "").catch(() => {
      throw new Error("The browser did not allow copying. Select the command, and copy it yourself.");
    });
    byId("copy").textContent = "Copied";
    setTimeout(() => byId("copy").replaceChildren("Copy"), COPIED_MS);
  }

  /** Downloads the result from the server. Does nothing while a save is under way. */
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
   * @param {"save" | "look"} ask Whether that is the result, or the flags that make it.
   */
  async download(ask) {
    const { json: name, bytes } = await request(ask, { choices: await this.choices() });
    const href = URL.createObjectURL(new Blob([bytes]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
  }
}
