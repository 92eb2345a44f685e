// The URL holds all that is on show, so that any view can be linked to.

/** @typedef {Record<string, string | number | undefined>} Parameters */

/** These belong to the timeline, and are kept from view to view. */
const shared = ["at", "from", "to", "axis"];

let here = new URL(location.href);
let unsaved = 0;
/** @type {(() => void)[]} */
const listeners = [];

export function view() {
  return here.pathname.split("/").pop() || "cluster";
}

/** @param {string} name */
export function parameter(name) {
  return here.searchParams.get(name) ?? "";
}

/**
 * Leaves out the empty parameters, and leaves readable what a query may hold as it is.
 * @param {string} path
 * @param {Parameters} parameters
 */
export function address(path, parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const query = String(new URLSearchParams(pairs)).replace(/%2F|%3A/g, decodeURIComponent);
  return query ? `${path}?${query}` : path;
}

/**
 * The address of a view at the moment on show.
 * @param {string} name
 * @param {Parameters} [parameters]
 */
export function href(name, parameters = {}) {
  // The parameters are spread twice so that they both come first in the address and win over the shared ones.
  const kept = Object.fromEntries(shared.map((key) => [key, parameter(key)]));
  return address(name, { ...parameters, ...kept, ...parameters });
}

/**
 * The address of this view with some parameters changed.
 * @param {Parameters} changes
 */
export function amended(changes) {
  return address(view(), { ...Object.fromEntries(here.searchParams), ...changes });
}

/**
 * Changes parameters with no new entry in the browser's history.
 * @param {Parameters} changes
 */
export function amend(changes) {
  here = new URL(amended(changes), here);
  // Browsers refuse a page that rewrites its URL as fast as a pointer moves.
  if (!unsaved) unsaved = setTimeout(save, 150);
  announce();
}

/** @param {string} target */
export function go(target) {
  save();
  here = new URL(target, here);
  history.pushState(null, "", here);
  announce();
}

/** @param {() => void} listener */
export function onMove(listener) {
  listeners.push(listener);
}

function save() {
  if (unsaved) history.replaceState(null, "", here);
  clearTimeout(unsaved);
  unsaved = 0;
}

function announce() {
  for (const listener of listeners) listener();
}

addEventListener("popstate", () => {
  here = new URL(location.href);
  announce();
});

addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute("href") ?? "");
});
