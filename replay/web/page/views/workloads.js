import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, plural } from "../format.js";
import { empty } from "../notice.js";
import { aside, pager, table, tag, workloadLink } from "../parts.js";
import { amend, parameter } from "../place.js";
import { outcomeBar, outcomeLegend } from "./outcomes.js";
/** @import { Tally } from "../shapes.js" */

const pageSize = 100;

/** @returns {import("../stage.js").View} */
export function workloadsView() {
  const input = h("input", { id: "query", type: "search", placeholder: "Part of a name, a namespace or a kind", "aria-label": "Search the workloads", autocomplete: "off" });
  const results = h("div");
  input.addEventListener("input", () => amend({ q: input.value.trim(), offset: "" }));

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const page = await get("workloads", { q: parameter("q"), at: parameter("at"), offset: parameter("offset"), limit: pageSize }, signal);
    if (document.activeElement !== input) input.value = parameter("q");
    fill(results, page.total === 0 ? empty(parameter("q") ? "No workload matches at this moment" : "No controller has a pod at this moment") : [
      table(["Workload", "Kind", ">Placed", ">Of those, on down nodes", ">Pending", ">Terminating", ""], page.workloads.map(row)),
      outcomeLegend(),
      pager(page.workloads.length, page.total, pageSize) || aside(plural(page.total, "workload")),
    ]);
    return page;
  }

  const title = h("div", { class: "title" }, h("h1", {}, "Workloads"), aside("Those that are short of pods come first"));
  return { title: "Workloads", element: h("div", {}, title, h("section", { class: "card workloads" }, h("div", { class: "query" }, input), results)), load };
}

/** @param {Tally} workload */
function row(workload) {
  const { placed = 0, onDeadNode = 0, pending = 0, terminating = 0 } = workload.pods;
  const trouble = [onDeadNode, pending, terminating].map((n) => n > 0 && h("strong", {}, count(n)));
  const hasPods = Object.keys(workload.pods).length > 0;
  return [workloadLink(workload), workload.kind, count(placed + onDeadNode), ...trouble, hasPods ? outcomeBar(workload.pods) : tag("wants pods, and has none", "bad")];
}
