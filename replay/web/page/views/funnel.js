import { h, wide } from "../dom.js";
import { clock, count } from "../format.js";
import { aside, card, nodeLink, pager, table, tag } from "../parts.js";
import { amended, parameter } from "../place.js";
/** @import { Evidence, Stage } from "../shapes.js" */

const pageSize = 100;
const checks = {
  matched: ["recomputed, and matches the record", "good"],
  differs: ["recomputed, and differs from the record", "bad"],
  failed: ["cannot be recomputed", "bad"],
  unrecorded: ["a recomputation, not in the log", ""],
};

/**
 * @param {Evidence} evidence
 * @param {string} pod whose page this is
 */
export function funnelCard(evidence, pod) {
  const { check, nodeCount, funnel, trouble, message, notes = [] } = evidence;
  const [words = "", tone] = checks[check];
  const attempt = check === "unrecorded" ? "tried afresh at this moment" : `event ${count(evidence.sequence)}, at ${clock(evidence.time)}`;
  const feasible = funnel.at(-1)?.left ?? nodeCount;
  return card(
    [evidence.pod === pod ? "Filters " : `Filters for ${evidence.pod} `, h("small", {}, attempt), h("span", { class: "check" }, tag(words, tone))],
    nodeCount === 0 ? aside(trouble || message || "There were no nodes.") : h("ol", { id: "funnel", class: "funnel" },
      row([opener("all nodes", "All nodes")], nodeCount, 0, nodeCount),
      nodesOf("all nodes", evidence),
      funnel.flatMap((stage) => [row([opener(stage.plugin), reasons(stage)], stage.left, stage.rejected, nodeCount), nodesOf(stage.plugin, evidence)]),
      row([feasible > 0 ? opener("feasible nodes", "Feasible") : h("strong", { class: "bad" }, "Feasible")], feasible, 0, nodeCount),
      nodesOf("feasible nodes", evidence)),
    notes.map((note) => aside(note)));
}

/**
 * A row's name, which opens and closes the list of the nodes that it counts.
 * @param {string} name of the row, as ?row= takes it
 */
function opener(name, label = name) {
  const open = parameter("row") === name;
  return h("a", { id: `row-${name.replace(" ", "-")}`, href: amended({ row: open ? "" : name, offset: "" }), "aria-expanded": String(open) }, h("strong", {}, label));
}

/**
 * @param {string} name of a row
 * @param {Evidence} evidence
 */
function nodesOf(name, { opened }) {
  if (opened?.row !== name) return false;
  return h("li", { class: "opened" },
    table(["Node", "What stood in the way"], opened.nodes.map((node) => [nodeLink(node.name), node.detail ?? "nothing"])),
    pager(opened.nodes.length, opened.total, pageSize));
}

/** @param {Stage} stage */
function reasons(stage) {
  return h("small", {}, stage.pinned && "The pod is pinned to its node by name, so no filter sees the others: ", Object.entries(stage.reasons).sort((a, b) => b[1] - a[1]).map(([reason, nodes]) => `${count(nodes)} ${reason}`).join(", "));
}

/**
 * @param {HTMLElement[]} label
 * @param {number} left
 * @param {number} rejected
 * @param {number} all
 */
function row(label, left, rejected, all) {
  return h("li", {}, h("span", {}, label),
    h("div", { class: "bar" }, left > 0 && wide(h("span"), left / all), rejected > 0 && wide(h("span", { class: "cut" }), rejected / all)),
    h("span", { class: "number bad" }, rejected > 0 && `−${count(rejected)}`), h("strong", { class: "number" }, count(left)));
}
