/** Opening further images, with the Open button or by dropping them on the page. */

import { byId, find } from "./dom.js";
import { upload } from "./server.js";

/**
 * Uploads each file that can be, and lists the others in a message that stays until it is closed.
 * @param {File[]} files
 * @param {number} mostBytes The size limit of one file.
 * @returns {Promise<number[]>} The indices of the new images in the server's list.
 */
async function uploadAll(files, mostBytes) {
  const [indices, refusals] = /** @type {[number[], string[]]} */ ([[], []]);
  for (const file of files) {
    try {
      if (file.size > mostBytes)
        throw new Error(`${file.name} is over ${mostBytes / 1e6} MB. Open it with segment --view instead.`);
      indices.push(await upload(file));
    } catch (error) {
      if (error instanceof Error && error.message) refusals.push(error.message);
    }
  }
  byId("refusals").textContent = refusals.join("\n");
  byId("refused").hidden = !refusals.length;
  return indices;
}

/**
 * Connects the Open button, and lets the page take dropped files.
 * @param {number} mostBytes The size limit of one file.
 * @param {(index: number) => void} onAdded Called with the index of the first new image.
 */
export function listenForFiles(mostBytes, onAdded) {
  const add = async (/** @type {FileList | null | undefined} */ files) => {
    const indices = await uploadAll([...(files ?? [])], mostBytes);
    if (indices.length) onAdded(indices[0]);
  };
  const picker = find("#files", HTMLInputElement);
  byId("open").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    add(picker.files);
    picker.value = "";
  });
  byId("dismiss").addEventListener("click", () => {
    byId("refused").hidden = true;
  });
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    add(event.dataTransfer?.files);
  });
}
