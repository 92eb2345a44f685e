import { h, wide } from "../dom.js";
import { count } from "../format.js";

/** The words for each outcome of a workload's pods, the gravest first. */
export const outcomes = new Map([
  ["pending", { label: "pending", tone: "warn" }],
  ["onDeadNode", { label: "on a node that is down", tone: "bad" }],
  ["terminating", { label: "terminating", tone: "warn" }],
  ["placed", { label: "placed", tone: "good" }],
  ["finished", { label: "finished", tone: "" }],
]);

/** @param {Record<string, number>} pods by outcome */
export function outcomeBar(pods) {
  const all = Object.values(pods).reduce((sum, n) => sum + n, 0);
  return h("div", { class: "bar outcomes" }, [...outcomes].reverse().map(([outcome, { label }]) => {
    const n = pods[outcome] ?? 0;
    return n > 0 && wide(h("span", { class: `outcome-${outcome}`, title: `${count(n)} ${label}` }), n / all);
  }));
}

export function outcomeLegend() {
  return h("div", { class: "legend outcomes" }, [...outcomes].reverse().map(([outcome, { label }]) => h("span", { class: `key outcome-${outcome}` }, label)));
}
