/**
 * Keeps a tab's work in the browser's storage, so that it survives a reload or a closed tab.
 *
 * Each tab writes only to a record of its own, on which it holds a lock. A new tab takes over the
 * newest record whose tab was closed, and if there is none it starts from a copy of the newest.
 */

/** @import { History } from "./history.js" */

/**
 * All that a tab remembers.
 * @typedef {object} PageState
 * @property {number} image Index of the image on show, in the server's list.
 * @property {Record<number, History>} histories The history of each image that was opened, by index.
 * @property {Record<string, string>} formats The format that the user picked for each kind of result.
 * @property {Record<string, string>} tools The state of the tools, as `readTools` gives it.
 * @property {number} editedAt The time of the latest edit, in milliseconds since 1970.
 */

/** The start of the keys of all records from this run of the server, whose path is unique to it. */
const PREFIX = location.pathname;

/**
 * Takes the lock on a record until the page is left. Resolves to false if another tab has it.
 * @param {string} key
 * @returns {Promise<boolean>}
 */
const claim = (key) =>
  new Promise((resolve, reject) => {
    const hold = (/** @type {Lock | null} */ lock) => {
      resolve(Boolean(lock));
      return lock && new Promise(() => {});
    };
    navigator.locks.request(key, { ifAvailable: true }, hold).catch(reject);
  });

/**
 * Finds this tab's record, and removes those of earlier runs of the server.
 * @returns {Promise<{ key: string, stored?: PageState }>}
 */
async function findRecord() {
  for (const key of Object.keys(localStorage)) if (!key.startsWith(PREFIX)) localStorage.removeItem(key);
  const records = Object.entries(localStorage).map(([key, text]) => ({ key, stored: JSON.parse(text) }));
  records.sort((a, b) => b.stored.editedAt - a.stored.editedAt);
  const beforeReload = records.find(({ key }) => key === sessionStorage.getItem(PREFIX));
  const candidates = beforeReload ? [beforeReload] : records;
  for (const record of candidates) if (await claim(record.key)) return record;
  const key = PREFIX + crypto.randomUUID();
  await claim(key);
  return { key, stored: candidates[0]?.stored };
}

/** This tab's record. There is none if the user has turned storage off. */
const record = await findRecord().catch(() => null);

/**
 * The state of this tab.
 * @type {PageState}
 */
export const state = record?.stored ?? { image: 0, histories: {}, formats: {}, tools: {}, editedAt: 0 };

/** Writes the tab's state to its record, if the browser allows it. */
export function storeState() {
  if (!record) return;
  try {
    localStorage.setItem(record.key, JSON.stringify(state));
    sessionStorage.setItem(PREFIX, record.key);
  } catch {
    // The storage is full. The page still works, but a reload loses the latest edits.
  }
}
