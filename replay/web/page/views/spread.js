// A workload's pods by zone through time, as stacked steps.

import { h, svg, wide } from "../dom.js";
import { clock, count } from "../format.js";
import { aside, card } from "../parts.js";
import { amend, parameter } from "../place.js";
import { hideTip, showTip } from "../tooltip.js";
/** @import { Spread, SpreadPoint, WorkloadPage } from "../shapes.js" */

/** @typedef {{label: string, style: string, of: (point: Omit<SpreadPoint, "sequence" | "time">) => number}} Band */

/** The picture is drawn in these units, and stretched to its box. */
const size = 1000;
/** Of the page's series, those that look like neither a pending pod nor a dead node. */
const zoneSeries = [0, 2, 5, 6, 7, 8];

/**
 * @param {Spread} spread
 * @param {WorkloadPage} page
 */
export function spreadCard(spread, page) {
  const { points, coverage } = spread;
  const bands = bandsOf(points, page);
  const byTime = (parameter("axis") || spread.axis) === "time";
  const [start, end] = byTime ? [Date.parse(coverage.from), Date.parse(coverage.to)] : [spread.first - 1, spread.last + 1];
  const x = (/** @type {number} */ sequence, /** @type {string} */ time) => (size * ((byTime ? Date.parse(time) : sequence) - start)) / Math.max(1, end - start);
  const xs = points.map((point) => x(point.sequence, point.time));
  const most = Math.max(1, ...points.map((point) => heightOf(bands, point)));
  const cursor = x(page.sequence, page.asOf);
  const gaps = coverage.gaps.map((gap) => {
    const [left, right] = [x(gap.after, gap.from), x(gap.resumed || spread.last + 1, gap.to)];
    const stripes = wide(h("div", { class: "gap" }), (right - left) / size);
    stripes.style.left = `${(100 * left) / size}%`;
    return stripes;
  });
  const picture = svg("svg", { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: "none", role: "img", "aria-label": "The pods in each zone, through time" },
    areas(bands, points, xs, most), svg("path", { class: "now", d: `M${cursor} 0V${size}` }));
  listen(picture, bands, (at) => points[Math.max(0, xs.findLastIndex((left) => left <= at))]);
  const edges = byTime ? [clock(coverage.from), clock(coverage.to)] : [`event ${count(spread.first)}`, `event ${count(spread.last)}`];
  const present = { zones: page.zones, onDeadNodes: page.onDeadNodes, pending: page.pending };
  return card(["Spread over zones ", h("small", {}, "through the stretch in view")],
    h("div", { id: "spread", class: "spread" }, h("div", { class: "heights" }, h("span", {}, count(most)), h("span", {}, "0")),
      h("div", { class: "picture" }, picture, gaps),
      h("div", { class: "edges" }, edges.map((edge) => h("span", {}, edge)))),
    h("div", { id: "zones", class: "legend" }, "At this moment",
      bands.map((band) => h("span", { class: `key ${band.style}` }, `${band.label} `, h("strong", {}, count(band.of(present))))),
      gaps.length > 0 && h("span", { class: "key gap" }, "not recorded")),
    (spread.notes ?? []).map((note) => aside(note)));
}

/**
 * @param {SpreadPoint[]} points
 * @param {WorkloadPage} page
 * @returns {Band[]}
 */
function bandsOf(points, page) {
  const zones = [...new Set([page, ...points].flatMap((point) => Object.keys(point.zones)))].sort();
  return [
    ...zones.map((zone, i) => /** @type {Band} */ ({
      label: zone || "no zone", style: `series-${zoneSeries[i % zoneSeries.length]}`, of: (point) => (Object.hasOwn(point.zones, zone) && point.zones[zone]) || 0,
    })),
    { label: "on nodes that are down", style: "outcome-onDeadNode", of: (point) => point.onDeadNodes },
    { label: "pending", style: "outcome-pending", of: (point) => point.pending },
  ];
}

/**
 * @param {Band[]} bands
 * @param {SpreadPoint} point
 */
function heightOf(bands, point) {
  return bands.reduce((sum, band) => sum + band.of(point), 0);
}

/**
 * Each area reaches down to the axis, and is covered by those of the bands below it.
 * @param {Band[]} bands
 * @param {SpreadPoint[]} points
 * @param {number[]} xs
 * @param {number} most
 */
function areas(bands, points, xs, most) {
  return bands.map((band, top) => {
    const steps = points.map((point, i) => `H${xs[i]?.toFixed(1)}V${(size - (size * heightOf(bands.slice(0, top + 1), point)) / most).toFixed(1)}`);
    return svg("path", { class: `band ${band.style}`, d: `M0 ${size}${steps.join("")}H${size}V${size}Z` });
  }).reverse();
}

/**
 * @param {SVGSVGElement} picture
 * @param {Band[]} bands
 * @param {(x: number) => SpreadPoint | undefined} pointAt
 */
function listen(picture, bands, pointAt) {
  const under = (/** @type {MouseEvent} */ event) => {
    const { left, width } = picture.getBoundingClientRect();
    return pointAt((size * (event.clientX - left)) / width);
  };
  picture.addEventListener("pointermove", (event) => {
    const point = under(event);
    if (!point) return;
    const rows = bands.map((band) => h("div", { class: "pair" }, h("span", {}, band.label), count(band.of(point))));
    showTip(event.clientX, event.clientY, [h("strong", {}, `From ${clock(point.time)}`), ...rows]);
  });
  picture.addEventListener("pointerleave", hideTip);
  picture.addEventListener("click", (event) => {
    const point = under(event);
    hideTip();
    if (point) amend({ at: Math.max(1, point.sequence) });
  });
}
