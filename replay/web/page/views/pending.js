import { get } from "../api.js";
import { fill, h, wide } from "../dom.js";
import { count, duration, plural } from "../format.js";
import { empty } from "../notice.js";
import { aside, card, nodeLink, pager, podLink, requestsText, table, tag } from "../parts.js";
import { amended, parameter } from "../place.js";
/** @import { PendingPod, Reason } from "../shapes.js" */

const pageSize = 500;

/** @returns {import("../stage.js").View} */
export function pendingView() {
  const element = h("div");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const page = await get("pending", { at: parameter("at"), reason: parameter("reason"), offset: parameter("offset"), limit: pageSize }, signal);
    const { total, groups } = page;
    const longest = Math.max(0, ...groups.map((group) => group.pods[0]?.waitSeconds ?? 0));
    const summary = `${plural(total, "pod")}, for ${plural(groups.length, "reason")}. The longest has waited ${duration(longest)}.`;
    fill(element,
      h("div", { class: "title" }, h("h1", {}, "Pending"), total > 0 && aside(summary)),
      total === 0 && empty("No pod is waiting at this moment", "The timeline's lower lane shows when some were."),
      groups.map((group) => groupCard(group, longest)));
    return page;
  }
  return { title: "Pending", element, load };
}

/**
 * @param {Reason} group
 * @param {number} longest wait of any pod
 */
function groupCard({ reason, count: size, pods }, longest) {
  const [first] = pods;
  const opened = parameter("reason") === reason;
  const more = h("a", { href: amended({ reason, offset: "" }) }, "Show more");
  const section = card([tag(plural(size, "pod"), "warn"), " ", reason],
    first && first.reason !== reason && aside(first.reason),
    table(["Pod", "Requests", ">Priority", ">Waiting", ""], pods.map((pod) => row(pod, longest))),
    opened ? pager(pods.length, size, pageSize) : pods.length < size && aside(`The ${count(pods.length)} that have waited longest. `, more));
  section.classList.add("reason");
  return section;
}

/**
 * @param {PendingPod} pod
 * @param {number} longest
 */
function row(pod, longest) {
  return [
    [podLink(pod), pod.nominatedNode && h("span", {}, " → ", nodeLink(pod.nominatedNode))],
    requestsText(pod.requests), count(pod.priority), duration(pod.waitSeconds),
    h("div", { class: "bar" }, wide(h("span", { class: "waiting" }), pod.waitSeconds / Math.max(1, longest))),
  ];
}
