import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { choices } from "../notice.js";
import { adviceList, aside, card, momentLink, nodeLink, podLink, table, tag, workloadLink } from "../parts.js";
import { amend, href, parameter } from "../place.js";
import { funnelCard } from "./funnel.js";
import { gangLink } from "./gang.js";
import { lifeCard, relatives } from "./life.js";
import { missesCard } from "./misses.js";
import { scoresCard } from "./scores.js";
/** @import { PodPage } from "../shapes.js" */

/** @returns {import("../stage.js").View} */
export function podView() {
  const [top, filters, results, side] = [h("div"), h("div"), h("div"), h("div")];
  const node = h("input", { id: "why-not", placeholder: "A node's name", "aria-label": "Why not this node?", autocomplete: "off" });
  const reply = h("p", { id: "because", "aria-live": "polite" });
  const question = h("form", { class: "card why-not" }, h("h2", {}, "Why not this node?"), node, h("button", {}, "Ask"), reply);
  question.addEventListener("submit", (event) => {
    event.preventDefault();
    amend({ node: node.value.trim() });
  });
  let asked = "";

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const query = Object.fromEntries(["name", "uid", "decision", "node", "row", "offset", "at"].map((name) => [name, parameter(name)]));
    const page = await get("pod", query, signal);
    const { evidence } = page;
    fill(top, heading(page), page.namesakes && choices(page.namesakes, "Other namespaces have this name too:"), answer(page));
    fill(filters, evidence && funnelCard(evidence, page.pod));
    // With no scores, the misses are the main thing.
    fill(results, evidence && (scoresCard(evidence) || missesCard(evidence, page)));
    fill(side, lifeCard(page), evidence && evidence.best.length > 0 && missesCard(evidence, page), othersCard(page));
    fill(reply, page.whyNot);
    question.hidden = !evidence?.nodeCount;
    showQuestion(query.node ?? "");
    return page;
  }

  /** @param {string} name of the node that is asked about */
  function showQuestion(name) {
    if (asked === name) return;
    asked = name;
    node.value = name;
    if (question.isConnected) question.scrollIntoView({ block: "nearest" });
  }

  const element = h("div", {}, top, h("div", { class: "columns" }, h("div", {}, filters, results), h("div", {}, question, side)));
  return { title: parameter("name") || "Pod", element, load };
}

/** @param {PodPage} page */
function heading({ pod, fate, workload, group, priority, requests }) {
  return h("div", { class: "title" }, h("a", { href: href("pods") }, "Pods"), h("h1", {}, pod), tag(fate),
    aside(`Requests ${requests} · priority ${count(priority)}`, workload && [` · ${workload.kind} `, workloadLink(workload)], group && [" · in ", gangLink(group)]));
}

/** @param {PodPage} page */
function answer(page) {
  const [first, ...rest] = page.answer.filter((sentence) => !page.advice?.some(({ text }) => text === sentence));
  return h("section", { id: "answer", class: "card answer" }, h("p", { class: "lead" }, first), rest.length > 0 && h("p", {}, rest.join(" ")),
    adviceList(page.advice, "What would place it"), relatives(page));
}

/** @param {PodPage} page */
function othersCard({ others = [], moreOthers = 0 }) {
  return others.length > 0 && card("Other pods that this could mean",
    table(["Pod", "Fate", "Node", "When"], others.map((pod) => [podLink(pod), tag(pod.fate), pod.node && nodeLink(pod.node), momentLink(pod)])),
    moreOthers > 0 && aside(`And ${count(moreOthers)} more.`));
}
