// What the views of a stretch have in common.

import { h } from "../dom.js";
import { clock, count, day, instant, plural } from "../format.js";
import { aside } from "../parts.js";
import { amended, parameter } from "../place.js";
/** @import { Stretch } from "../shapes.js" */

/** The parameters that narrow a list, with their labels. */
const filters = new Map([
  ["namespace", "namespace"], ["name", "name"], ["selector", "labels"], ["node", "node"], ["cause", "cause"], ["kind", "kind"], ["type", "type"],
]);

/** The parameters of the URL that choose a stretch, narrow it, and page through it. */
export function stretchQuery() {
  return Object.fromEntries(["at", "from", "to", "since", "until", "offset", ...filters.keys()].map((name) => [name, parameter(name)]));
}

/** @param {Stretch} stretch */
export function stretchText({ first, last, coverage }) {
  const from = coverage.beforeLog ? coverage.log.oldest.time : coverage.from;
  const end = day(from) === day(coverage.to) ? `${clock(coverage.to)} UTC` : instant(coverage.to);
  return `${day(from)} ${clock(from)} to ${end} · ${plural(last + 1 - first, "event")}`;
}

/**
 * Shows what narrows the view. Each part is a link that takes it away.
 * @param {Stretch} stretch
 */
export function narrowing({ first, last }) {
  const chip = (/** @type {string} */ text, /** @type {import("../place.js").Parameters} */ without) =>
    h("a", { class: "tag", href: amended({ ...without, offset: "" }), title: "Take this filter away" }, `${text} ×`);
  const chips = [...filters].filter(([name]) => parameter(name)).map(([name, label]) => chip(`${label} ${parameter(name)}`, { [name]: "" }));
  if (parameter("since") || parameter("until")) chips.push(chip(`events ${count(first)} to ${count(last)}`, { since: "", until: "" }));
  return chips.length > 0 && h("div", { class: "chips filters" }, aside("Only"), chips);
}
