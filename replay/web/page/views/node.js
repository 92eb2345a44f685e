import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, plural, quantity } from "../format.js";
import { aside, card, meter, momentLink, podLink, table, tag, workloadLink } from "../parts.js";
import { amended, href, parameter } from "../place.js";
/** @import { Entry, NodePage, PlacedPod } from "../shapes.js" */

const longestHistory = 1000;

/** @returns {import("../stage.js").View} */
export function nodeView() {
  const name = parameter("name");
  const element = h("div");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const page = await get("node", { name, at: parameter("at"), limit: parameter("limit") }, signal);
    const { node, answer: [first, ...rest] } = page;
    fill(element,
      h("div", { class: "title" }, h("a", { href: href("cluster") }, "Cluster"), h("h1", {}, page.name),
        !node && tag("not in the cluster at this moment"), node?.unusable && tag(node.unusable, node.unusable === "not ready" ? "bad" : "warn")),
      first && h("section", { id: "answer", class: "card answer" }, h("p", { class: "lead" }, first), rest.length > 0 && h("p", {}, rest.join(" "))),
      node && h("div", { class: "figures" }, [...node.resources, { name: "pods", requested: node.pods, allocatable: node.maxPods }].map((use) => meter(use))),
      h("div", { class: "columns" }, h("div", {}, podsCard(page), refusalsCard(page), node && traitsCard(page)), historyCard(page)));
    return page;
  }
  return { title: name, element, load };
}

/** @param {NodePage} page */
function podsCard({ node, pods, nominated }) {
  /** @type {PlacedPod[]} */
  const all = [...nominated.map((pod) => ({ ...pod, status: "Nominated" })), ...pods];
  const resources = [...new Set(["cpu", "memory", ...all.flatMap((pod) => Object.keys(pod.requests))])];
  const amounts = (/** @type {PlacedPod} */ pod) => resources.map((name) => quantity(name, pod.requests[name] ?? 0));
  const placed = node?.pods ?? pods.length;
  const counts = { placed, nominated: nominated.length, finished: pods.length - placed };
  const said = Object.entries(counts).filter(([word, n]) => n > 0 || word === "placed").map(([word, n]) => `${count(n)} ${word}`).join(", ");
  return card(["Pods ", h("small", {}, said)], all.length === 0 ? aside("No pod is here at this moment.") : table(
    ["Pod", "Status", ">Priority", ...resources.map((name) => `>${name}`)],
    all.map((pod) => [podLink(pod), tag(pod.status), count(pod.priority), ...amounts(pod)])));
}

/** @param {NodePage} page */
function refusalsCard({ name, turnsAway }) {
  const rows = turnsAway.map(({ workload, pods, reason }) =>
    [workloadLink(workload), h("a", { href: href("pod", { name: pods[0], node: name }) }, plural(pods.length, "pod")), reason]);
  return rows.length > 0 && card("Pending pods that it turns away", table(["Workload", ">Pending", "Why"], rows));
}

/** @param {NodePage} page */
function traitsCard({ node, labels = {} }) {
  return card("Taints and labels", h("div", { class: "chips" },
    (node?.taints ?? []).map((taint) => tag(taint, "warn")),
    Object.entries(labels).map(([key, value]) =>
      h("a", { class: "tag", href: href("cluster", { group: key }), title: "Group the cluster by this label" }, `${key}=${value}`))));
}

/** @param {NodePage} page */
function historyCard({ history, earlier }) {
  const more = history.length >= 50 && Number(parameter("limit")) < longestHistory;
  return card(["History ", h("small", {}, "the latest first")],
    history.length === 0 ? aside("Nothing happened here up to this moment.") : h("ol", { class: "steps" }, history.map(line)),
    earlier && aside(more ? h("a", { href: amended({ limit: longestHistory }) }, "Show earlier events") : "For earlier events: berth log --node NAME"));
}

/** @param {Entry} entry */
function line(entry) {
  return h("li", {}, momentLink(entry), tag(entry.what), h("span", {}, entry.pod && [podLink(entry.pod), " "], entry.text, entry.author && ` (by ${entry.author})`));
}
