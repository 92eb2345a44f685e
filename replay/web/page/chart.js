// The timeline's picture: decisions as bars, pending pods as an area, preemptions as diamonds.

import { svg } from "./dom.js";
import { count } from "./format.js";
/** @import { Scale } from "./scale.js" */
/** @import { Bucket } from "./shapes.js" */

const height = 112;
const bars = { base: 58, height: 40 };
const area = { base: 94, height: 28 };

/**
 * @param {Scale} scale
 * @param {number} width in pixels
 */
export function chart(scale, width) {
  const { buckets } = scale.timeline;
  const step = width / buckets.length;
  const mostDecisions = Math.max(0, ...buckets.map((b) => b.bound + b.unschedulable + b.preemptions));
  const mostPending = Math.max(0, ...buckets.map((b) => b.pending));
  return svg("svg", { width, height, "aria-hidden": "true" },
    scale.ticks(width / 110).flatMap(({ share, label }) => tick(share * width, width, label)),
    svg("path", { class: "rule", d: `M0 ${bars.base + 0.5}H${width}M0 ${area.base + 0.5}H${width}` }),
    pendingArea(buckets, step, Math.max(5, mostPending)),
    decisionBars(buckets, step, mostDecisions),
    svg("text", { class: "lane", x: 4, y: bars.base - bars.height + 9 }, `Decisions, up to ${count(mostDecisions)} a bar`),
    svg("text", { class: "lane", x: 4, y: area.base - area.height + 7 }, `Pending, up to ${count(mostPending)}`));
}

/**
 * @param {number} x
 * @param {number} width
 * @param {string} label
 */
function tick(x, width, label) {
  const anchor = x < 35 ? "start" : x > width - 35 ? "end" : "middle";
  return [
    svg("path", { class: "grid", d: `M${Math.round(x) + 0.5} 14V${area.base + 4}` }),
    svg("text", { x, y: height - 3, "text-anchor": anchor }, label),
  ];
}

/**
 * @param {Bucket[]} buckets
 * @param {number} step
 * @param {number} most
 */
function pendingArea(buckets, step, most) {
  const levels = buckets.map(({ pending }, i) => {
    // Even one pending pod must show.
    const tall = pending > 0 ? Math.max(1.5, (area.height * pending) / most) : 0;
    return `V${area.base - tall}H${(i + 1) * step}`;
  });
  return svg("path", { class: "pending", d: `M0 ${area.base}${levels.join("")}V${area.base}Z` });
}

/**
 * @param {Bucket[]} buckets
 * @param {number} step
 * @param {number} most
 */
function decisionBars(buckets, step, most) {
  const paths = { bound: "", unschedulable: "", preemptions: "" };
  buckets.forEach((bucket, i) => {
    let base = bars.base;
    for (const kind of /** @type {const} */ (["bound", "unschedulable", "preemptions"])) {
      if (!bucket[kind]) continue;
      const tall = Math.max(2, (bars.height * bucket[kind]) / most);
      paths[kind] += `M${i * step + 0.5} ${base}v${-tall}h${Math.max(1, step - 1)}v${tall}z`;
      base -= tall;
    }
    if (bucket.preemptions) paths.preemptions += `M${(i + 0.5) * step} ${base - 2}l-4 -4l4 -4l4 4z`;
  });
  return Object.entries(paths).map(([kind, d]) => svg("path", { class: kind, d }));
}
