import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { clock, count, fullName } from "../format.js";
import { aside, card, momentLink, nodeLink } from "../parts.js";
import { amended, href, parameter } from "../place.js";
import { narrowing, stretchQuery, stretchText } from "./stretch.js";
import { totals } from "./totals.js";
/** @import { Line, Summary } from "../shapes.js" */

const allLines = 1000;
const nodesNamed = 6;
const tones = new Map(Object.entries({
  bad: ["nodesLost", "down", "paused", "failedWrites", "unreplaced", "notCreated", "stranded"],
  warn: ["evictions", "rejected", "pending", "stuck", "slowBinding", "budgets", "pressure", "cordoned", "nodesCordoned", "nodesDeleted"],
  good: ["nodesRecovered", "nodesAdded", "nodesUncordoned"],
}).flatMap(([tone, topics]) => topics.map((topic) => /** @type {const} */ ([topic, tone]))));

/** @returns {import("../stage.js").View} */
export function summaryView() {
  const element = h("div");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const page = await get("summary", { ...stretchQuery(), limit: parameter("limit") }, signal);
    const atEnd = page.sequence === page.last ? {} : { at: page.last };
    fill(element,
      h("div", { class: "title" }, h("h1", {}, "Summary"), aside(stretchText(page))),
      narrowing(page),
      page.count && page.room && totals(page.count, page.room, atEnd),
      h("div", { class: "columns urgent-side" }, happenedCard(page), wrongCard(page)));
    return page;
  }
  return { title: "Summary", element, load };
}

/** @param {Summary} page */
function happenedCard(page) {
  const when = (/** @type {Line} */ { sequence, time }) => (sequence && time ? momentLink({ sequence, time }) : h("span"));
  return card("What happened",
    page.timeline.length === 0 ? aside("The log shows no change in this stretch.")
      : h("ol", { id: "happened", class: "lines" }, page.timeline.map((line) => row(line, when(line), page))),
    h("p", { class: "aside pager" }, h("a", { href: href("evictions") }, "All evictions"), h("a", { href: href("log") }, "All events")));
}

/** @param {Summary} page */
function wrongCard(page) {
  const since = (/** @type {Line} */ line) => h("span", { class: "time" }, line.for && `for ${line.for}`);
  return card(["Still wrong ", h("small", {}, `at ${clock(page.coverage.to)}`)],
    page.stillWrong.length === 0 ? aside("The log shows nothing still wrong.")
      : h("ol", { id: "wrong", class: "lines" }, page.stillWrong.map((line) => row(line, since(line), page))));
}

/**
 * @param {Line} line
 * @param {HTMLElement} label
 * @param {Summary} page
 */
function row(line, label, page) {
  const nodes = line.nodes ?? [];
  const more = nodes.length - nodesNamed;
  return h("li", { class: `tone-${tones.get(line.topic) ?? "plain"}` }, label,
    h("span", {}, h("a", { class: "line", href: addressOf(line, page) }, line.text),
      nodes.length > 1 && h("span", { class: "nodes" }, nodes.slice(0, nodesNamed).map(nodeLink), more > 0 && `and ${count(more)} more`)));
}

/**
 * The view that stands for the command which berth summary prints beside a line.
 * @param {Line} line
 * @param {Summary} page
 */
function addressOf({ target, workloads }, page) {
  const { view, kind, namespace, name = "", selector, node, cause, type, since, until } = target;
  // The page's own moment may be a time, which an event's number would round down.
  const at = target.at && target.at !== page.sequence ? { at: target.at } : {};
  if (view === "summary") return amended({ limit: allLines });
  if (view === "evictions" || view === "log") return href(view, { kind, type, cause, namespace, name, selector, node, since, until });
  if (view === "state") return target.table === "pending" || target.table === "groups" ? href("pending", { namespace, ...at }) : href("pods", { q: workloads?.[0]?.name, ...at });
  if (kind === "PodGroup") return href("gang", { name: fullName({ namespace, name }), ...at });
  if (kind === "Node") return href("node", { name, ...at });
  if (kind === "Pod") return href("pod", { name: fullName({ namespace, name }), ...at });
  return href("workload", { kind, name: fullName({ namespace, name }), ...at });
}
