// Two states of the cluster's nodes, side by side.

import { h } from "../dom.js";
import { count, percent, plural, usage } from "../format.js";
import { href } from "../place.js";
import { fullest, groupsOf, useText } from "./groups.js";
/** @import { Cell, Layout } from "../shapes.js" */

/**
 * @typedef {object} Side
 * @property {string} title
 * @property {Layout} layout
 * @property {import("../place.js").Parameters} [at] the moment at which its nodes open, if they do
 * @property {Map<string, string>} [fates] a word on what became of some of the nodes
 */

/** Up to this many nodes, each has room for its name. */
const namedNodes = 48;
const steps = 10;

/**
 * Every node has the same place on both sides, so that what differs stands out.
 * @param {Side} left
 * @param {Side} right
 */
export function beside(left, right) {
  const sides = [left, right].map((side) => ({ ...side, cells: new Map(side.layout.nodes.map((cell) => [cell.name, cell])) }));
  const all = [...new Map([...right.layout.nodes, ...left.layout.nodes].map((cell) => [cell.name, cell])).values()];
  const groups = groupsOf({ ...left.layout, nodes: all }, "", all.some((cell) => cell.group !== undefined), false);
  const named = all.length <= namedNodes;
  const panels = groups.flatMap(({ title, tiles }) => sides.map((side) => {
    const cells = tiles.flatMap(({ name }) => side.cells.get(name) ?? []);
    return h("div", { class: "side" },
      h("h3", {}, h("span", { class: "spoken" }, `${side.title}: `), h("strong", {}, title), h("span", {}, ` ${useText(cells, side.layout.resources, "")}`)),
      h("div", { class: "tiles" }, tiles.map((place) => tile(place, side.cells.get(place.name), side, named))));
  }));
  const swatches = Array.from({ length: steps + 1 }, (_, i) => h("span", { class: `heat-${i}` }));
  return h("div", {},
    h("div", { id: "beside", class: named ? "beside named" : "beside" }, sides.map(heading), panels),
    h("div", { class: "heat-legend" }, "0%", h("span", { class: "swatches" }, swatches), "100% of the fullest resource",
      h("span", { class: "key out" }, "down or blocked"), h("span", { class: "key closed" }, "cordoned"), h("span", { class: "key absent" }, "not in the cluster")));
}

/**
 * A lost node keeps its pods while they are replaced, so the pods that are placed alone would make a loss look like a gain.
 * @param {Side} side
 */
function heading({ title, layout: { room, placed, pending, nodes, resources } }) {
  const pods = resources.indexOf("pods");
  const onDownNodes = nodes.filter(({ unusable }) => unusable === "not ready").reduce((sum, { requested }) => sum + (requested[pods] ?? 0), 0);
  return h("p", { class: "heading" }, h("strong", {}, title), ` ${plural(room.usable.nodes, "usable node")} · ${plural(placed, "pod")} placed`,
    onDownNodes > 0 && ` (${count(onDownNodes)} on nodes that are down)`, " · ", h("span", { class: pending > 0 && "bad" }, `${count(pending)} pending`));
}

/**
 * @param {import("./groups.js").Tile} place
 * @param {Cell | undefined} cell
 * @param {Side} side
 * @param {boolean} named
 */
function tile({ name, label }, cell, { layout, at, fates }, named) {
  const fate = fates?.get(name);
  // The style cuts a name at its start by writing from right to left. Without bdi, that would also swap the parts of 10-0-3-spot.
  const caption = (/** @type {string} */ value) => named && [h("span", {}, h("bdi", { dir: "ltr" }, label)), h("strong", {}, value)];
  if (!cell) return h("span", { class: "tile absent", title: `${name}\nnot in the cluster` }, caption(fate ?? "–"));
  const share = fullest(cell);
  const uses = layout.resources.flatMap((resource, i) => (cell.allocatable[i] ? `${resource} ${usage(resource, cell.requested[i] ?? 0, cell.allocatable[i])}` : []));
  const cordoned = cell.unusable === "cordoned" && fate !== "blocked";
  const style = cell.unusable ? (cordoned ? "closed" : "out") : `heat-${Math.min(steps, Math.ceil(share * steps))}`;
  const attributes = { class: `tile ${style}`, title: [name, fate, cell.unusable, ...uses].filter(Boolean).join("\n") };
  const content = caption(cell.unusable ? fate ?? cell.unusable : [fate, percent(share)].filter(Boolean).join(", "));
  return at ? h("a", { ...attributes, href: href("node", { name, ...at }), tabindex: !named && -1 }, content) : h("span", attributes, content);
}
