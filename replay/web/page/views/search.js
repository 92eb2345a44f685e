import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { plural } from "../format.js";
import { empty } from "../notice.js";
import { aside, nodeLink, pager, podLink, table, tag } from "../parts.js";
import { amend, href, parameter } from "../place.js";
/** @import { Match, Matches } from "../shapes.js" */

const pageSize = 100;

/** @returns {import("../stage.js").View} */
export function searchView() {
  const input = h("input", { id: "query", type: "search", placeholder: "Part of a name or an owner, a UID, a node, or “preempted”", "aria-label": "Search the pods", autocomplete: "off" });
  const form = h("form", { class: "query" }, input);
  const results = h("div");
  input.addEventListener("input", () => amend({ q: input.value.trim(), offset: "" }));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    results.querySelector("a")?.focus();
  });

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const q = parameter("q");
    const matches = await get("pods", { q, at: parameter("at"), offset: parameter("offset"), limit: pageSize }, signal);
    if (document.activeElement !== input) input.value = q;
    const { nodes, total } = matches;
    fill(results, nodes && h("p", { class: "choices" }, "Nodes", nodes.map(nodeLink)), total > 0 ? listing(matches) : nothing(q));
    return matches;
  }

  const title = h("div", { class: "title" }, h("h1", {}, "Pods"), aside("Every pod in the log, living or long gone"));
  return { title: "Pods", element: h("div", {}, title, h("section", { class: "card" }, form, results)), load };
}

/** @param {Matches} matches */
function listing({ pods, total }) {
  return [
    table(["Pod", "At this moment", "Node", "Owner"], pods.map(row)),
    pager(pods.length, total, pageSize) || aside(plural(total, "pod")),
  ];
}

/** @param {Match} pod */
function row(pod) {
  const future = pod.status === "future";
  const status = [tag(future ? "not yet created" : pod.status), pod.preemptedBy && h("div", {}, tag("preempted"), " by ", podLink(pod.preemptedBy))];
  return [podLink(pod, future ? { at: "" } : {}), status, pod.node && nodeLink(pod.node), pod.owner];
}

/** @param {string} q */
function nothing(q) {
  if (!q) return empty("No pods", "The log holds none yet.");
  return empty("No pod matches", h("a", { href: href("pod", { name: q }) }, `Look up ${q} as berth explain would`),
    "That also takes an owner such as deploy/checkout, or a berth/decision annotation.");
}
