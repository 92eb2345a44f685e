import { h } from "../dom.js";
import { card, nodeLink, table, tag } from "../parts.js";
/** @import { Evidence, NodeResult } from "../shapes.js" */

/** @param {Evidence} evidence */
export function missesCard({ nearest, asked, nominatedNode, check }) {
  const nodes = asked && !asked.feasible && !nearest.some(({ name }) => name === asked.name) ? [...nearest, asked] : nearest;
  if (nodes.length === 0) return false;
  const section = card("Nearest misses", table(["Node", "What stood in the way"], nodes.map((node) => row(node, check === "matched" ? nominatedNode : ""))));
  section.classList.add("misses");
  return section;
}

/**
 * @param {NodeResult} node
 * @param {string} nominated
 */
function row({ name, failures = [], byPreemption }, nominated) {
  return [
    [nodeLink(name), name === nominated && h("div", {}, tag("nominated"))],
    [...failures.map(({ detail }) => h("div", {}, detail)), byPreemption && h("div", { class: "aside" }, `By preemption: ${byPreemption}`)],
  ];
}
