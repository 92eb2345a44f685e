import { h } from "../dom.js";
import { count } from "../format.js";
import { figure, meter } from "../parts.js";
import { href } from "../place.js";
/** @import { Count, Room } from "../shapes.js" */

/**
 * The figures with which berth state opens. The room is that of the usable nodes alone.
 * @param {Count} pods
 * @param {Room} room
 * @param {import("../place.js").Parameters} [at] if they are not of the page's moment
 */
export function totals({ placed, pending, finished }, { usable, unusable }, at = {}) {
  const reasons = Object.entries(unusable.reasons ?? {}).map(([reason, nodes]) => `${count(nodes)} ${reason}`).join(", ");
  const uses = usable.resources.filter(({ name, requested }) => requested > 0 || name === "cpu" || name === "memory");
  return h("div", { id: "totals", class: "figures" },
    figure("Nodes", count(usable.nodes + unusable.nodes), reasons && h("a", { class: "detail bad", href: href("cluster", at) }, reasons)),
    figure("Pods placed", count(placed), finished > 0 && h("span", { class: "detail" }, `and ${count(finished)} finished`)),
    figure("Pending", count(pending), pending > 0 && h("a", { class: "detail", href: href("pending", at) }, "See why")),
    uses.map((use) => meter(use, unusable.nodes > 0 ? `${use.name}, on usable nodes` : use.name)));
}
