/** Helpers that look up and update the page's elements, with their types checked. */

/**
 * Returns the first element that matches a CSS selector. Throws if there is none, or if it is not
 * an instance of `type`.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [within] The node to search in. The default is the whole document.
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the viewer has no ${selector}`);
  return element;
}

/**
 * Returns the HTML element with this id. Throws if there is none.
 * @param {string} id
 */
export function byId(id) {
  return find(`#${id}`, HTMLElement);
}

/**
 * Sets an element's plain text, and hides the element if the text is empty.
 * @param {string} id
 * @param {string} text
 */
export function showText(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

/**
 * The tasks that the page is waiting for.
 * @type {Set<string>}
 */
const tasks = new Set(["image"]);

/**
 * Notes that a task has started or ended. The progress bar shows while any is under way.
 * @param {"image" | "result" | "mark"} task
 * @param {boolean} isUnderWay
 */
export function setBusy(task, isUnderWay) {
  if (isUnderWay) tasks.add(task);
  else tasks.delete(task);
  document.body.ariaBusy = String(tasks.size > 0);
}

/**
 * Returns the value of the checked button in a group of radio buttons.
 * @param {string} id The id of the element that holds the group.
 */
export function radioValue(id) {
  return find(`#${id} :checked`, HTMLInputElement).value;
}

/**
 * Checks the radio button that has this value, and unchecks the rest of its group.
 * @param {string} id The id of the element that holds the group.
 * @param {string} value
 */
export function setRadioValue(id, value) {
  for (const button of byId(id).querySelectorAll("input")) button.checked = button.value === value;
}
