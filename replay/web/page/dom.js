// Every element is made here, and a string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    const text = value === true ? "" : String(value);
    element.setAttribute(name, name === "title" ? visible(text) : text);
  }
  element.append(...nodesOf(children));
  return element;
}

/** @param {(Child | Child[])[]} children */
function nodesOf(children) {
  return children.flat().flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? visible(child) : child;
  });
}

/**
 * Spells out the characters that would hide or reorder the text around them.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u200b\ufeff]/gu, (c) =>
    c === "\n" ? c : "\\u" + c.charCodeAt(0).toString(16).padStart(4, "0"));
}

/**
 * Replaces an element's children, unless that would change nothing. The keyboard stays on the same link or control.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function fill(parent, ...children) {
  const next = nodesOf(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  const shown = parent.childNodes;
  if (next.length === shown.length && next.every((node, i) => node.isEqualNode(shown.item(i)))) return;
  const focused = document.activeElement;
  const held = focused && focused !== parent && parent.contains(focused) ? identity(focused) : "";
  parent.replaceChildren(...next);
  if (!held) return;
  const same = [...parent.querySelectorAll("a, [id]")].find((element) => identity(element) === held);
  if (same instanceof HTMLElement) same.focus({ preventScroll: true });
}

/** @param {Element} element */
function identity(element) {
  return element.id || element.getAttribute("href") || "";
}

/**
 * @param {string} label
 * @param {() => void} action
 * @param {Attributes} [attributes]
 */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * The content security policy forbids style attributes, but not this.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {number} share of its parent, from 0 to 1
 */
export function wide(element, share) {
  element.style.width = `${(100 * Math.min(1, Math.max(0, share))).toFixed(2)}%`;
  return element;
}
