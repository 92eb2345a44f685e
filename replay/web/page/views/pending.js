import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, plural } from "../format.js";
import { empty } from "../notice.js";
import { aside, card, nodeLink, pager, podLink, requestsText, table, tag, workloadLink } from "../parts.js";
import { href, parameter } from "../place.js";
import { domainsLink } from "./gang.js";
/** @import { Pending, PendingPod, Reason, WaitingWorkload } from "../shapes.js" */

const podsInPage = 500;
const workloadsInPage = 50;
const reasonsNamed = 6;

/** @returns {import("../stage.js").View} */
export function pendingView() {
  const element = h("div");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const query = Object.fromEntries(["namespace", "workload", "why", "reason", "offset", "at"].map((name) => [name, parameter(name)]));
    const page = await get("pending", { ...query, limit: podsInPage }, signal);
    const listed = query.why || query.reason;
    const scope = [query.namespace, query.workload === "-" ? "without a controller" : query.workload].filter(Boolean).join(" · ");
    const totals = page.total > 0 && `${plural(page.total, "pod")}.${page.longestWait === "-" ? "" : ` The longest has waited ${page.longestWait}.`}`;
    fill(element,
      h("div", { class: "title" }, listed || scope ? [h("a", { href: href("pending") }, "Pending"), h("h1", {}, scope || "By reason")] : h("h1", {}, "Pending"),
        !query.reason && aside(totals)),
      page.total === 0 ? empty("No pod is waiting at this moment", "The timeline's lower lane shows when some were.") : listed ? listCard(page) : overview(page));
    return page;
  }
  return { title: "Pending", element, load };
}

/**
 * @param {Pending} page
 * @returns {import("../dom.js").Child[]}
 */
function overview({ reasons, workloads, workloadCount }) {
  const chips = reasons.slice(0, reasonsNamed).map(({ reason, count: size }) =>
    h("a", { class: "tag", href: href("pending", { namespace: parameter("namespace"), workload: parameter("workload"), why: whyOf(reason) }) }, `${count(size)} ${reason}`));
  return [
    workloadCount > 1 && h("div", { class: "chips filters" }, aside("Across workloads"), chips),
    ...workloads.map(workloadCard), pager(workloads.length, workloadCount, workloadsInPage),
  ];
}

/**
 * The value of ?why= that lists a reason's pods. The rarest reasons have no list of their own.
 * @param {string} reason
 */
function whyOf(reason) {
  return reason === "Other reasons" ? "*" : reason;
}

/** @param {WaitingWorkload} workload */
function workloadCard(workload) {
  const { kind, namespace, name } = workload;
  const title = name ? [workloadLink(workload), " ", h("small", {}, kind)] : [`${namespace} `, h("small", {}, "pods without a controller")];
  const section = card(title, workload.reasons.map((group) => {
    const more = h("a", { href: href("pending", { namespace, workload: name ? `${kind}/${name}` : "-", why: whyOf(group.reason) }) }, "Show more");
    return reasonBlock(group, group.pods.length < group.count && aside(`The ${count(group.pods.length)} that have waited longest. `, more));
  }));
  section.classList.add("waiting");
  return section;
}

/** @param {Pending} page */
function listCard({ total, groups, pods = [] }) {
  const reason = parameter("reason") || parameter("why");
  const size = parameter("reason") ? groups.find((group) => group.reason === reason)?.count ?? 0 : total;
  return h("section", { class: "card waiting" }, reasonBlock({ reason: reason === "*" ? "Any reason" : reason, count: size, pods }, pager(pods.length, size, podsInPage)));
}

/**
 * @param {Reason} group
 * @param {import("../dom.js").Child} footer
 */
function reasonBlock({ reason, count: size, pods }, footer) {
  const [first] = pods;
  const alike = pods.every((pod) => pod.reason === first?.reason);
  return h("div", { class: "reason" }, h("h3", {}, tag(plural(size, "pod"), "warn"), " ", reason),
    first && first.reason !== reason && aside(!alike && `For ${first.name}: `, first.reason),
    first?.group && domainsLink(first.group),
    pods.length > 0 && table(["Pod", "Requests", ">Priority", ">Waiting"], pods.map(row)), footer);
}

/** @param {PendingPod} pod */
function row(pod) {
  return [
    [podLink(pod), pod.nominatedNode && h("span", {}, " → ", nodeLink(pod.nominatedNode))],
    requestsText(pod.requests), count(pod.priority), pod.wait,
  ];
}
