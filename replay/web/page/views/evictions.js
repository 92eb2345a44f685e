import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, plural } from "../format.js";
import { empty } from "../notice.js";
import { aside, card, momentLink, nodeLink, pager, podLink, refOf, table, tag } from "../parts.js";
import { amended, href } from "../place.js";
import { narrowing, stretchQuery, stretchText } from "./stretch.js";
/** @import { Eviction } from "../shapes.js" */

const pageSize = 100;

/** @returns {import("../stage.js").View} */
export function evictionsView() {
  const element = h("div");
  /** @param {AbortSignal} signal */
  async function load(signal) {
    const page = await get("evictions", { ...stretchQuery(), limit: pageSize }, signal);
    const causes = Object.entries(page.byCause).map(([cause, n]) => h("a", { class: "tag", href: amended({ cause, offset: "" }) }, `${count(n)} ${cause}`));
    fill(element,
      h("div", { class: "title" }, h("a", { href: href("summary") }, "Summary"), h("h1", {}, "Evictions"), aside(stretchText(page))),
      narrowing(page),
      page.total === 0 ? empty("The log shows no matching eviction in this stretch") : card(
        h("span", { class: "chips" }, plural(page.total, "eviction"), causes),
        table(["Pod", "Time", "Node", "Cause", "Budget", "Replacement"], page.evictions.map(row)),
        pager(page.evictions.length, page.total, pageSize)));
    return page;
  }
  return { title: "Evictions", element, load };
}

/** @param {Eviction} eviction */
function row(eviction) {
  const { pod, uid, node, how, sequel, budgets, replacement, unrecorded } = eviction;
  const budgetTags = (budgets ?? []).map(({ name, result }) => tag(result ? `${name} (${result})` : name, result === "broken" ? "bad" : ""));
  // A replacement may be younger than the page's moment.
  const sequelLink = replacement && h("a", { href: href("pod", { name: replacement.pod, uid: replacement.uid, at: "" }) }, sequel);
  return [podLink({ ...refOf(pod), uid }), [unrecorded && "before ", momentLink(eviction)], nodeLink(node), how, budgetTags, sequelLink || sequel];
}
