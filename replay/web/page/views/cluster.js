import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { holds } from "../format.js";
import { empty } from "../notice.js";
import { amend, go, href, parameter } from "../place.js";
import { groupsOf, zoneLabel } from "./groups.js";
import { HeatMap } from "./heatmap.js";
import { totals } from "./totals.js";

/** No label's key can be this. */
const ungrouped = "-";

/** @returns {import("../stage.js").View} */
export function clusterView() {
  const map = new HeatMap();
  const figures = h("div");
  const body = h("div");
  const [group, resource, order] = [chooser("group"), chooser("resource"), chooser("order")];
  const find = h("input", { id: "find", type: "search", placeholder: "Find a node", "aria-label": "Find a node", autocomplete: "off" });
  const finder = h("form", {}, find);
  const controls = h("div", { class: "controls" },
    h("label", {}, "Colour by", resource), h("label", {}, "Group by", group), h("label", {}, "Order by", order), finder);
  /** @type {string[]} */
  let names = [];
  find.addEventListener("input", () => amend({ find: find.value.trim() }));
  finder.addEventListener("submit", (event) => {
    event.preventDefault();
    const wanted = find.value.trim();
    const like = names.filter((name) => holds(name, wanted));
    // Of several names that hold the text, the node's view offers a choice.
    if (wanted) go(href("node", { name: like.length === 1 ? like[0] : wanted }));
  });

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const label = parameter("group") || zoneLabel;
    const cluster = await get("cluster", { at: parameter("at"), group: label }, signal);
    const grouped = label !== ungrouped && (label !== zoneLabel || cluster.labels.includes(zoneLabel));
    names = cluster.nodes.map((node) => node.name);
    offer(group, [[ungrouped, "nothing"], ...cluster.labels.map(same)], grouped ? label : ungrouped);
    offer(resource, [["", "fullest resource"], ...cluster.resources.map(same)], parameter("resource"));
    offer(order, [["", "name"], ["use", "use"]], parameter("order"));
    if (document.activeElement !== find) find.value = parameter("find");
    fill(figures, totals(cluster, cluster.room), !cluster.synced && names.length > 0 && h("p", { class: "aside filters" }, "The scheduler was still reading the cluster."));
    fill(body, names.length > 0 ? map.element : empty("No nodes at this moment",
      cluster.synced ? "Drag the timeline to another." : "The scheduler was still reading the cluster. Drag the timeline to the right."));
    map.show(groupsOf(cluster, parameter("resource"), grouped, parameter("order") === "use"), cluster.resources, parameter("find"));
    return cluster;
  }

  const element = h("div", {}, h("h1", { class: "spoken" }, "Cluster"), figures, h("section", { class: "card" }, controls, body));
  return { title: "Cluster", element, load };
}

/** @param {string} name of the parameter that it sets */
function chooser(name) {
  const select = h("select", { id: name });
  select.addEventListener("change", () => amend({ [name]: select.value }));
  return select;
}

/**
 * @param {string} value
 * @returns {[string, string]}
 */
function same(value) {
  return [value, value];
}

/**
 * The chosen value stays on offer at a moment when no node has it.
 * @param {HTMLSelectElement} select
 * @param {[value: string, label: string][]} options
 * @param {string} chosen
 */
function offer(select, options, chosen) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, same(chosen)];
  fill(select, all.map(([value, label]) => h("option", { value }, label)));
  select.value = chosen;
}
