// The pieces that several views are built from.

import { h, wide } from "./dom.js";
import { clock, count, fullName, instant, percent, quantity, usage } from "./format.js";
import { amended, href, parameter } from "./place.js";
/** @import { Child } from "./dom.js" */
/** @import { Advice, Moment, Ref, Requests, Use, WorkloadName } from "./shapes.js" */

/** The colour of each word that names a state or an event. */
const tones = new Map(Object.entries({
  good: ["bound", "running", "placed", "binding", "chosen"],
  warn: ["pending", "unschedulable", "rejected", "nominated", "terminating", "cordoned", "gated", "displaced", "withdrawn"],
  bad: ["preempted", "preempting", "drained", "evicted", "failed", "error"],
}).flatMap(([tone, words]) => words.map((word) => /** @type {const} */ ([word, tone]))));

/**
 * @param {string} text
 * @param {string} [tone] good, warn or bad
 */
export function tag(text, tone = tones.get(text.toLowerCase())) {
  return h("span", { class: `tag ${tone ?? ""}` }, text);
}

/**
 * @param {Ref} pod
 * @param {import("./place.js").Parameters} [more]
 */
export function podLink(pod, more = {}) {
  return h("a", { href: href("pod", { name: fullName(pod), uid: pod.uid, ...more }) },
    pod.namespace && h("span", { class: "namespace" }, `${pod.namespace}/`), pod.name);
}

/**
 * @param {string} pod as NAMESPACE/NAME
 * @returns {Ref}
 */
export function refOf(pod) {
  const slash = pod.indexOf("/");
  return { namespace: pod.slice(0, slash), name: pod.slice(slash + 1), uid: "" };
}

/** @param {WorkloadName} workload */
export function workloadLink(workload) {
  if (workload.kind === "Pod") return podLink({ ...workload, uid: "" });
  return h("a", { href: href("workload", { kind: workload.kind, name: fullName(workload) }) }, h("span", { class: "namespace" }, `${workload.namespace}/`), workload.name);
}

/**
 * @param {Advice[] | undefined} advice
 * @param {string} title
 */
export function adviceList(advice, title) {
  return advice && h("div", { id: "advice", class: "advice" }, h("h3", {}, title), h("ul", {}, advice.map(({ text }) => h("li", {}, text))));
}

/** @param {string} name */
export function nodeLink(name) {
  return h("a", { href: href("node", { name }) }, name);
}

/**
 * A time that moves the page to its event.
 * @param {Moment} moment
 */
export function momentLink({ sequence, time }) {
  return h("a", { class: "time", href: amended({ at: sequence }), title: `Go to ${instant(time)}, event ${count(sequence)}` }, clock(time));
}

/**
 * @param {Child | Child[]} title
 * @param {...(Child | Child[])} content
 */
export function card(title, ...content) {
  return h("section", { class: "card" }, h("h2", {}, title), ...content);
}

/** @param {...(Child | Child[])} text */
export function aside(...text) {
  return h("p", { class: "aside" }, ...text);
}

/**
 * @param {string[]} headings with ">" before those of numbers
 * @param {(Child | Child[])[][]} rows
 */
export function table(headings, rows) {
  const style = (/** @type {number} */ column) => ({ class: headings[column]?.startsWith(">") && "number" });
  const labels = headings.map((heading) => heading.replace(/^>/, ""));
  return h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, labels.map((label, i) => h("th", { scope: "col", ...style(i) }, label)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell, i) => h("td", { "data-label": labels[i], ...style(i) }, cell)))))));
}

/**
 * @param {string} label
 * @param {string} value
 * @param {...Child} details
 */
export function figure(label, value, ...details) {
  return h("div", { class: "figure" }, h("span", { class: "label" }, label), h("strong", {}, value), ...details);
}

/**
 * Says which part of a long list is on show, and links to the parts before and after it through ?offset=.
 * @param {number} shown
 * @param {number} total
 * @param {number} size of a full part
 */
export function pager(shown, total, size) {
  const offset = Number(parameter("offset"));
  if (offset === 0 && shown >= total) return false;
  const link = (/** @type {string} */ label, /** @type {number} */ to) => h("a", { href: amended({ offset: Math.max(0, to) }) }, label);
  return h("p", { class: "aside pager" },
    shown > 0 ? `${count(offset + 1)} to ${count(offset + shown)} of ${count(total)}` : `There are only ${count(total)}`,
    offset > 0 && link("Previous", Math.min(offset, total) - size),
    offset + shown < total && link("Next", offset + shown));
}

/** @param {Use} use */
export function meter({ name, requested, allocatable, free }, label = name) {
  const share = requested / Math.max(1, allocatable);
  return figure(label, percent(share),
    h("span", { class: "detail" }, usage(name, requested, allocatable, free)),
    h("div", { class: "bar" }, wide(h("span", { class: share > 0.9 ? "full" : "" }), share)));
}

/** @param {Requests} requests */
export function requestsText(requests) {
  return Object.entries(requests).map(([name, amount]) => `${name} ${quantity(name, amount)}`).join(", ");
}
