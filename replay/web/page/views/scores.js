import { h, wide } from "../dom.js";
import { count } from "../format.js";
import { aside, card, nodeLink, tag } from "../parts.js";
import { amended } from "../place.js";
/** @import { Evidence, NodeResult } from "../shapes.js" */

/** A stock plugin has the same colour on every pod's page. Any other takes the last. */
const colours = [
  "NodeResourcesFit", "NodeAffinity", "NodeResourcesBalancedAllocation", "PodTopologySpread", "InterPodAffinity", "TaintToleration", "ImageLocality", "VolumeBinding",
];

/** @param {Evidence} evidence */
export function scoresCard({ best, asked, node, check, shadow, choice = "" }) {
  const nodes = asked?.feasible && !best.some(({ name }) => name === asked.name) ? [...best, asked] : best;
  if (nodes.length === 0) return false;
  const scored = [...new Set(nodes.flatMap(({ scores }) => Object.keys(scores)))].filter((plugin) => nodes.some(({ scores }) => scores[plugin]));
  const level = scored.filter((plugin) => nodes.length > 1 && new Set(nodes.map(({ scores }) => scores[plugin])).size === 1);
  // What is the same for all comes first, so that what differs starts from one line.
  const plugins = [...level, ...scored.filter((plugin) => !level.includes(plugin))];
  const most = Math.max(1, ...nodes.map(({ total }) => total));
  const decided = check !== "unrecorded" && !shadow;
  return card(["Scores ", h("small", {}, decided ? "the best nodes, weighted, as recomputed from the log" : "a recomputation; Berth made no such decision")],
    h("ol", { id: "scores", class: "scores" }, nodes.map((result) => h("li", { "aria-current": result.name === asked?.name && "true" },
      nodeLink(result.name),
      h("div", { class: "bar" }, plugins.map((plugin) => segment(result, plugin, most, level.includes(plugin)))),
      h("strong", { class: "number" }, count(result.total)),
      result.name === node ? tag(choice) : h("a", { href: amended({ node: result.name }), "aria-label": `Why not ${result.name}?` }, "Why not?")))),
    h("div", { class: "legend" }, plugins.map((plugin) => h("span", { class: `key ${series(plugin, level.includes(plugin))}` }, plugin))),
    level.length > 0 && aside("A faded score is the same for all of these nodes."));
}

/**
 * @param {string} plugin
 * @param {boolean} level
 */
function series(plugin, level) {
  return `series-${colours.includes(plugin) ? colours.indexOf(plugin) : colours.length}${level ? " level" : ""}`;
}

/**
 * @param {NodeResult} result
 * @param {string} plugin
 * @param {number} most
 * @param {boolean} level
 */
function segment({ scores, why }, plugin, most, level) {
  const score = scores[plugin] ?? 0;
  const title = [`${plugin} ${score}`, why?.[plugin]].filter(Boolean).join(": ");
  const share = score / most;
  const bar = h("span", { class: series(plugin, level), role: "img", title, "aria-label": title }, share > 0.03 && String(score));
  return score > 0 && wide(bar, share);
}
