// The URL holds all that is on show, so that any view can be linked to.

/** @typedef {Record<string, string | number | undefined>} Parameters */

/** These belong to the timeline, and are kept from view to view. */
const zoom = ["from", "to", "axis"];
const shared = ["at", ...zoom];

let here = new URL(location.href);
let unsaved = 0;
/** @type {(() => void)[]} */
const listeners = [];

/** The view that the root shows. */
let opening = "summary";

/** @param {string} name of a view */
export function openOn(name) {
  opening = name;
}

export function view() {
  return viewOf(here);
}

/** @param {URL} url */
function viewOf(url) {
  return url.pathname.split("/").pop() || opening;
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
  const before = here;
  here = new URL(amended(changes), here);
  carryZoom(before);
  // Browsers refuse a page that rewrites its URL as fast as a pointer moves.
  if (!unsaved) unsaved = setTimeout(save, 150);
  announce();
}

/**
 * Gives the links on the page the new zoom, since one may be followed before its view is drawn again.
 * @param {URL} before
 */
function carryZoom(before) {
  if (sameZoom(before, here)) return;
  for (const link of document.querySelectorAll("a[href]")) {
    const target = new URL(link.getAttribute("href") ?? "", here);
    if (!sameZoom(target, before)) continue;
    const zoomed = Object.fromEntries(zoom.map((key) => [key, parameter(key)]));
    link.setAttribute("href", address(viewOf(target), { ...Object.fromEntries(target.searchParams), ...zoomed }));
  }
}

/**
 * @param {URL} a
 * @param {URL} b
 */
function sameZoom(a, b) {
  return zoom.every((key) => a.searchParams.get(key) === b.searchParams.get(key));
}

/**
 * Adds an entry to the browser's history, unless the target is on show already.
 * @param {string} target
 */
export function go(target) {
  save();
  const before = canonical(here);
  here = new URL(target, here);
  if (canonical(here) === before) history.replaceState(null, "", here);
  else history.pushState(null, "", here);
  announce();
}

/** @param {URL} url */
function canonical(url) {
  return address(viewOf(url), Object.fromEntries([...url.searchParams].sort()));
}

/**
 * The value of ?at= that names a moment for good. Pods wait between events too, so there it is a time.
 * @param {import("./shapes.js").At} moment
 */
export function pin({ sequence, time, asOf }) {
  return Date.parse(asOf) > Date.parse(time) ? asOf : String(sequence);
}

/** Says whether ?at= is an age or a time of day, which would mean another moment to each request. */
export function isAdrift() {
  return !/^(\d*|\d{4}-.*)$/.test(parameter("at"));
}

/** @param {() => void} listener */
export function onMove(listener) {
  listeners.push(listener);
}

/** Brings the address bar up to date. */
export function save() {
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
