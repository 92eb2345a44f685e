// Says what keeps the page from showing the whole log, or the present.

import { h } from "./dom.js";
import { count, duration, instant, percent } from "./format.js";
import { href } from "./place.js";
/** @import { Status } from "./shapes.js" */

/**
 * @param {Status} status
 * @returns {import("./dom.js").Child[]}
 */
export function warnings(status) {
  return [notLive(status), unread(status)];
}

/** @param {Status} status */
function notLive({ notice, now, currentAt }) {
  if (!notice) return false;
  const age = duration((Date.parse(now) - Date.parse(currentAt)) / 1000);
  return h("p", {}, h("strong", {}, notice), ` The page was last current ${age} ago, at ${instant(currentAt)}. It goes on by itself.`);
}

/** @param {Status} status */
function unread({ state, error, hint, read, oldest, newest }) {
  if (error) return h("p", {}, "The log cannot be read past ", h("a", { href: href("cluster", { at: read }) }, `event ${count(read)}`), `: ${error}. `, hint);
  const share = Math.max(0, read - oldest.sequence) / (newest.sequence - oldest.sequence);
  return state === "loading" && share < 0.99 &&
    h("p", {}, `Reading the log, ${percent(share)}. The timeline and the search are still filling.`);
}
