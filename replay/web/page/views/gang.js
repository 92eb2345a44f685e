import { get } from "../api.js";
import { fill, h, wide } from "../dom.js";
import { count, fullName, plural } from "../format.js";
import { adviceList, aside, card, figure, nodeLink, pager, podLink, table, tag } from "../parts.js";
import { href, parameter } from "../place.js";
/** @import { Domain, Gang, GangPage, GroupKey } from "../shapes.js" */

const domainsInPage = 50;

const apis = new Map([["PodGroup", "Kubernetes' PodGroup"], ["CoschedulingPodGroup", "The coscheduling plugin's PodGroup"], ["VolcanoPodGroup", "Volcano's PodGroup"]]);
const tones = new Map([["placed", "good"], ["waiting", "warn"], ["holding", "warn"], ["preempting", "warn"], ["missing", "bad"], ["belowMinimum", "bad"]]);

/** @param {GroupKey} group */
export function gangLink(group) {
  return h("a", { class: "gang", href: href("gang", { kind: group.kind, name: fullName(group) }) }, `the gang ${fullName(group)}`);
}

/** @param {GroupKey} group */
export function domainsLink(group) {
  return aside("See the domains that were compared for ", gangLink(group), ".");
}

/** @returns {import("../stage.js").View} */
export function gangView() {
  const element = h("div");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const query = Object.fromEntries(["kind", "name", "offset", "at"].map((name) => [name, parameter(name)]));
    const page = await get("gang", { ...query, limit: domainsInPage }, signal);
    const { gang } = page;
    const [first, ...rest] = gang.answer ?? [];
    fill(element,
      h("div", { class: "title" }, h("a", { href: href("pending") }, "Pending"), h("h1", {}, fullName(gang)),
        tag(gang.state === "belowMinimum" ? "below its minimum" : gang.state, tones.get(gang.state)), aside(apis.get(gang.kind))),
      h("section", { id: "answer", class: "card answer" }, h("p", { class: "lead" }, first), rest.length > 0 && h("p", {}, rest.join(" ")),
        adviceList(page.advice, "What would place it")),
      figures(gang), domainsCard(page), membersCard(page));
    return page;
  }
  return { title: parameter("name") || "Gang", element, load };
}

/** @param {Gang} gang */
function figures({ state, minimum, bound, reserved, succeeded, ready, gated, foreign = 0 }) {
  return state !== "gone" && h("div", { class: "figures" },
    figure("Minimum", state === "missing" ? "unknown" : count(minimum)),
    figure("Placed", count(bound + reserved)),
    figure("Pending", count(ready + gated + foreign), gated > 0 && h("span", { class: "detail" }, `${count(gated)} gated`)),
    succeeded > 0 && figure("Succeeded", count(succeeded)));
}

/** @param {GangPage} page */
function domainsCard({ gang, domainCount, needs, label }) {
  if (domainCount === 0) return false;
  const when = gang.sequence ? `as decision ${count(gang.sequence)} found it` : "at this moment";
  const section = card(label ? `${plural(domainCount, "domain")} of ${label}` : "The whole cluster",
    aside(`How many of the ${plural(needs, "pod")} that it needs fit in the free room, ${when}.`),
    table(["Domain", ">Nodes", ">Fit", "", "Result"], gang.domains.map((domain) => domainRow(domain, needs))),
    pager(gang.domains.length, domainCount, domainsInPage));
  section.id = "domains";
  return section;
}

/**
 * @param {Domain} domain
 * @param {number} needs
 */
function domainRow({ value, nodes, members, feasible, result }, needs) {
  return [
    value || "all nodes", count(nodes), `${count(members)} of ${count(needs)}`,
    h("div", { class: "bar" }, wide(h("span", { class: feasible ? "" : "full" }), Math.min(1, members / Math.max(1, needs)))),
    result,
  ];
}

/** @param {GangPage} page */
function membersCard({ members, moreMembers = 0 }) {
  const sorted = members.toSorted((a, b) => a.name.localeCompare(b.name));
  return members.length > 0 && card("Members",
    table(["Pod", "Fate", "Node"], sorted.map((pod) => [podLink(pod), tag(pod.fate), pod.node && nodeLink(pod.node)])),
    moreMembers > 0 && aside(`And ${count(moreMembers)} more.`));
}
