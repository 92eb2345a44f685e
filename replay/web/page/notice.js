// What stands in for a view that has nothing to show.

import { Refusal } from "./api.js";
import { h } from "./dom.js";
import { amended } from "./place.js";
/** @import { Child } from "./dom.js" */

/**
 * @param {string} title
 * @param {...Child} details
 */
export function empty(title, ...details) {
  return h("div", { class: "notice", role: "status" }, h("h2", {}, title), details.map((line) => line && h("p", {}, line)));
}

/**
 * @param {string} title
 * @param {...Child} details
 */
export function loading(title, ...details) {
  const notice = empty(title, ...details);
  notice.prepend(h("div", { class: "spinner" }));
  return notice;
}

/**
 * @param {unknown} error
 * @param {...Child} actions
 */
export function failure(error, ...actions) {
  const refusal = error instanceof Refusal ? error : new Refusal(500, { error: String(error) });
  const titles = new Map([[0, "No connection"], [400, "This link cannot be shown"], [404, "Not found"], [429, "Busy"], [503, "Out of reach"], [504, "This takes too long"]]);
  return h("div", { class: "notice failure", role: "alert" },
    h("h2", {}, titles.get(refusal.status) ?? "Something went wrong"),
    h("p", { class: "cause" }, refusal.message),
    refusal.candidates.length > 0 ? choices(refusal.candidates) : refusal.hint && h("p", {}, refusal.hint),
    h("p", { class: "actions" }, actions));
}

/**
 * Links to this view for each name that may have been meant.
 * @param {string[]} names
 */
export function choices(names, lead = "You may mean") {
  return h("p", { class: "choices" }, lead, names.map((name) => h("a", { href: amended({ name, uid: "" }) }, name)));
}
