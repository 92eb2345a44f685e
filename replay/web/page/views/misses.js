import { h } from "../dom.js";
import { card, nodeLink, table, tag } from "../parts.js";
/** @import { Evidence, NodeResult } from "../shapes.js" */

/**
 * @param {Evidence} evidence
 * @param {import("../shapes.js").PodPage} page
 */
export function missesCard({ nearest, asked, nominatedNode, check, pod }, page) {
  const nodes = asked && !asked.feasible && !nearest.some(({ name }) => name === asked.name) ? [...nearest, asked] : nearest;
  if (nodes.length === 0) return false;
  // An earlier attempt may be on show, whose nomination the pod has lost since.
  const holds = pod !== page.pod || [page.nominatedTo, page.onNode].includes(nominatedNode);
  const nominated = check === "matched" && holds ? nominatedNode : "";
  const section = card("Nearest misses", table(["Node", "What stood in the way"], nodes.map((node) => row(node, nominated))));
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
