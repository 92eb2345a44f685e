import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, plural } from "../format.js";
import { empty } from "../notice.js";
import { aside, nodeLink, podLink, table, tag } from "../parts.js";
import { amend, href, parameter } from "../place.js";
/** @import { Match, Matches } from "../shapes.js" */

/** @returns {import("../stage.js").View} */
export function searchView() {
  const input = h("input", { id: "query", type: "search", placeholder: "Part of a name or an owner, or a UID", "aria-label": "Search the pods", autocomplete: "off" });
  const form = h("form", { class: "query" }, input);
  const results = h("div");
  input.addEventListener("input", () => amend({ q: input.value.trim() }));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    results.querySelector("a")?.focus();
  });

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const q = parameter("q");
    const matches = await get("pods", { q, at: parameter("at") }, signal);
    if (document.activeElement !== input) input.value = q;
    fill(results, matches.total > 0 ? listing(matches) : nothing(q));
  }

  const title = h("div", { class: "title" }, h("h1", {}, "Pods"), aside("Every pod in the log, living or long gone"));
  return { title: "Pods", element: h("div", {}, title, h("section", { class: "card" }, form, results)), load };
}

/** @param {Matches} matches */
function listing({ pods, total }) {
  return [
    table(["Pod", "At this moment", "Node", "Owner"], pods.map(row)),
    aside(pods.length < total ? `The latest ${count(pods.length)} of ${plural(total, "pod")}. Add a word to narrow them.` : plural(total, "pod")),
  ];
}

/** @param {Match} pod */
function row(pod) {
  const future = pod.status === "future";
  return [podLink(pod, future ? { at: "" } : {}), tag(future ? "not yet created" : pod.status), pod.node && nodeLink(pod.node), pod.owner];
}

/** @param {string} q */
function nothing(q) {
  if (!q) return empty("No pods", "The log holds none yet.");
  return empty("No pod matches", h("a", { href: href("pod", { name: q }) }, `Look up ${q} as berth explain would`),
    "That also takes an owner such as deploy/checkout, or a berth/decision annotation.");
}
