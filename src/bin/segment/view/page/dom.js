/** Typed access to the viewer's elements. */

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the viewer has no ${selector}`);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return find(`#${id}`, HTMLElement);
}

/**
 * Shows text as text, and hides the element while there is none.
 * @param {string} id
 * @param {string} text
 */
export function show(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

/**
 * The value of a group of radio buttons.
 * @param {string} id
 */
export function chosen(id) {
  return find(`#${id} :checked`, HTMLInputElement).value;
}

/**
 * @param {string} id
 * @param {string} value
 */
export function choose(id, value) {
  for (const button of byId(id).querySelectorAll("input")) button.checked = button.value === value;
}
