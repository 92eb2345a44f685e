import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { aside, card, figure, podLink, refOf, table, tag } from "../parts.js";
import { href, parameter } from "../place.js";
import { beside } from "./beside.js";
import { zoneLabel } from "./groups.js";
/** @import { Planned, Stranded } from "../shapes.js" */

const mostRows = 200;
const titles = new Map([["drain", "drain nodes"], ["lose", "lose nodes"], ["headroom", "how much more fits"], ["add", "nodes to add"], ["remove", "nodes to remove"]]);
const causes = new Map([["nodeLost", "its node is lost"], ["nodeDeleted", "its node is deleted"], ["jobFailed", "its Job fails"]]);

/** @returns {import("../stage.js").View} */
export function planView() {
  const element = h("div");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const page = await get("plan", { at: parameter("at"), group: zoneLabel }, signal);
    const { plan } = page;
    const fates = new Map((plan.nodes ?? []).filter(({ fate }) => fate !== "stays").map(({ name, fate }) => [name, fate]));
    fill(element,
      h("div", { class: "title" }, h("h1", {}, `Plan: ${titles.get(plan.question) ?? plan.question}`), plan.timedOut && tag("the best so far", "warn")),
      h("section", { id: "answer", class: plan.ok ? "card answer" : "card answer no" }, h("p", { class: "lead" }, plan.answer),
        !plan.answer.includes(plan.limit.text ?? "") && h("p", {}, plan.limit.text)),
      figures(page, [...fates.values()]),
      card(["Nodes ", h("small", {}, "before the first step, and after the last")],
        beside({ title: "Before", layout: page.before, at: { at: plan.begins } }, { title: "After", layout: page.after, at: { at: "" }, fates })),
      strandedCard(page), blockersCard(page), shapesCard(page), lossesCard(page), headroomCards(page), movesCard(page),
      plan.assumptions?.length ? card("Assumed", plan.assumptions.map((text) => aside(text))) : false);
    return page;
  }
  return { title: "Plan", element, load };
}

/**
 * @param {Planned} page
 * @param {string[]} fates of the nodes that change
 */
function figures({ plan }, fates) {
  return h("div", { class: "figures" },
    [...new Set(fates)].sort().map((fate) => figure(`Nodes ${fate}`, count(fates.filter((other) => other === fate).length))),
    plan.headroom && figure("Pods that fit", count(plan.headroom.pods)),
    figure("Pods moved", count((plan.moves ?? []).filter(({ to }) => to).length)),
    figure("Pods stranded", count(plan.stranded?.length ?? 0)));
}

/**
 * A pod's story is told at the end of the log, under the name that it has there.
 * @param {{pod: string, replacement?: string}} row
 */
function storyLink({ pod, replacement }) {
  return podLink(refOf(pod), { name: replacement || pod, at: "" });
}

/**
 * @param {string} name of a node
 * @param {number | string} at
 */
function nodeAt(name, at) {
  return h("a", { href: href("node", { name, at }) }, name);
}

/**
 * @template T
 * @param {string} id
 * @param {string} title
 * @param {string[]} headings
 * @param {T[] | null | undefined} all
 * @param {(item: T) => import("../dom.js").Child[] | import("../dom.js").Child[][]} row
 */
function listCard(id, title, headings, all, row) {
  if (!all?.length) return false;
  return h("div", { id }, card([`${title} `, h("small", {}, count(all.length))], table(headings, all.slice(0, mostRows).map(row)),
    all.length > mostRows && aside(`And ${count(all.length - mostRows)} more, which plan.json in the data directory lists.`)));
}

/** @param {Planned} page */
function strandedCard({ plan, briefs }) {
  return listCard("stranded", "Stranded", ["Pod", "From", "Why", "Nearest miss"], plan.stranded, (pod) => [
    [storyLink(pod)], [pod.from && nodeAt(pod.from, plan.begins)], [briefs[pod.reason]], nearestMiss(pod),
  ]);
}

/** @param {Stranded} pod */
function nearestMiss({ nearestMiss: miss }) {
  return miss ? [nodeAt(miss.node, ""), `: ${miss.reason}`] : [];
}

/** @param {Planned} page */
function shapesCard({ plan }) {
  return listCard("shapes", "Shapes to add", ["Shape", "Where", ">Count", ">Price of one"], plan.add?.shapes,
    (row) => [row.shape, [row.zone, row.domain].filter(Boolean).join(" "), count(row.count), String(row.price)]);
}

/** @param {Planned} page */
function lossesCard({ plan }) {
  return listCard("losses", "Each loss in turn", ["Lost", ">Nodes", ">Pods moved", ">Pods stranded"], plan.losses,
    ({ domain, nodes, moved, stranded }) => [domain, count(nodes), count(moved), h("span", { class: stranded > 0 && "bad" }, count(stranded))]);
}

/**
 * @param {Planned} page
 * @returns {import("../dom.js").Child[]}
 */
function headroomCards({ plan: { headroom }, briefs }) {
  const byNode = Object.entries(headroom?.byNode ?? {}).sort(([, a], [, b]) => b - a);
  const next = headroom?.next;
  return [
    next && h("div", { id: "next" }, card("The next does not fit", table(["Why", "Nearest miss"], [[briefs[next.reason], nearestMiss(next)]]))),
    listCard("where", "Nodes with room", ["Node", ">Pods that fit"], byNode, ([node, pods]) => [nodeAt(node, ""), count(pods)]),
  ];
}

/** @param {Planned} page */
function blockersCard({ plan, briefs }) {
  const stranded = new Set(plan.stranded?.map(({ pod }) => pod));
  const others = plan.blockers?.filter(({ pod = "" }) => !stranded.has(pod)) ?? null;
  return listCard("blockers", "What keeps a node from going", ["Node", "Pod", "Why"], others,
    ({ node, pod, message }) => [nodeAt(node, ""), pod && storyLink({ pod }), briefs[message]]);
}

/** @param {Planned} page */
function movesCard({ plan }) {
  return listCard("moves", "Pods that leave their node", ["Pod", "From", "To", "Cause"], plan.moves, (move) => [
    storyLink(move), nodeAt(move.from, plan.begins), move.to ? nodeAt(move.to, "") : tag("nowhere", "bad"),
    move.preemptor ? `preempted for ${move.preemptor}` : causes.get(move.cause) ?? move.cause,
  ]);
}
