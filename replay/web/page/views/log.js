import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, plural } from "../format.js";
import { empty } from "../notice.js";
import { aside, card, momentLink, nodeLink, pager, podLink, table, workloadLink } from "../parts.js";
import { href } from "../place.js";
import { narrowing, stretchQuery, stretchText } from "./stretch.js";
/** @import { LogEvent } from "../shapes.js" */

const pageSize = 200;
const workloadKinds = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController"];

/** @returns {import("../stage.js").View} */
export function logView() {
  const element = h("div");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const page = await get("log", { ...stretchQuery(), limit: pageSize }, signal);
    const rows = page.events.map((event) => [event.summary, count(event.sequence), momentLink(event), subjectLink(event)]);
    fill(element,
      h("div", { class: "title" }, h("a", { href: href("summary") }, "Summary"), h("h1", {}, "Events"), aside(stretchText(page))),
      narrowing(page),
      page.total === 0 ? empty("No event in this stretch matches")
        : card(plural(page.total, "event"), table(["What", ">Event", "Time", "About"], rows), pager(rows.length, page.total, pageSize)));
    return page;
  }
  return { title: "Events", element, load };
}

/** @param {LogEvent} event */
function subjectLink({ kind = "", namespace, name, uid = "" }) {
  if (!name) return false;
  if (kind === "Node") return nodeLink(name);
  if (kind === "Pod") return podLink({ namespace, name, uid });
  return workloadKinds.includes(kind) && workloadLink({ kind, namespace, name });
}
