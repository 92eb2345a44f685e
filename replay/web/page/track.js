import { chart } from "./chart.js";
import { fill, h, wide } from "./dom.js";
import { count, instant } from "./format.js";
import { amend, amended } from "./place.js";
import { hideTip, showTip } from "./tooltip.js";
/** @import { Scale } from "./scale.js" */
/** @import { Mark } from "./shapes.js" */

const keySteps = new Map([["ArrowLeft", -1], ["ArrowDown", -1], ["ArrowRight", 1], ["ArrowUp", 1], ["PageDown", -10], ["PageUp", 10]]);

/** Track is the part of the timeline that is dragged. */
export class Track {
  /** @type {Scale | undefined} */
  scale;
  share = 1;
  #picture = h("div");
  #gaps = h("div");
  #cursor = h("div", { class: "cursor" });
  #marks = h("div", { class: "marks" });
  #slider = h("div", {
    id: "track", role: "slider", tabindex: 0, "aria-label": "Moment", "aria-valuemin": 0, "aria-valuemax": 100, "aria-valuenow": 100,
  }, this.#gaps, this.#picture, this.#cursor);
  element = h("div", { class: "track" }, this.#slider, this.#marks);

  constructor() {
    const slider = this.#slider;
    slider.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      slider.setPointerCapture(event.pointerId);
      this.#point(event);
    });
    slider.addEventListener("pointermove", (event) => this.#point(event));
    slider.addEventListener("pointerleave", hideTip);
    slider.addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {Scale} scale */
  draw(scale) {
    this.scale = scale;
    fill(this.#picture, chart(scale, this.element.clientWidth));
    fill(this.#gaps, scale.timeline.gaps.map((gap) => shade(scale.sharesOf(gap), gap.text)));
    this.linkMarks();
  }

  /** A mark leads to the view on show, at the mark's moment. */
  linkMarks() {
    const { scale } = this;
    fill(this.#marks, scale?.timeline.marks.map((mark) => flag(mark, scale.shareOf(mark))));
  }

  /**
   * @param {number} share outside 0 to 1 if the moment is not in view
   * @param {string} description
   */
  placeCursor(share, description) {
    this.share = Math.max(0, Math.min(1, share));
    this.#cursor.style.left = `${100 * this.share}%`;
    this.#cursor.classList.toggle("outside", Math.abs(share - this.share) > 0.02);
    this.#slider.ariaValueNow = String(Math.round(100 * this.share));
    this.#slider.ariaValueText = description;
  }

  /** @param {PointerEvent} event */
  #point(event) {
    const { left, width } = this.#slider.getBoundingClientRect();
    const share = (event.clientX - left) / width;
    const bucket = this.scale?.bucketAt(share);
    if (!this.scale || !bucket) return;
    if (this.#slider.hasPointerCapture(event.pointerId)) {
      hideTip();
      amend({ at: this.scale.at(share) });
      return;
    }
    const time = this.scale.byTime ? this.scale.start + share * this.scale.width : bucket.time;
    const { scale } = this;
    const gap = scale.timeline.gaps.find((gap) => scale.sharesOf(gap).start <= share && share <= scale.sharesOf(gap).end);
    showTip(event.clientX, event.clientY, [
      h("strong", {}, instant(time)),
      gap && h("div", { class: "key gap" }, gap.text),
      ...(/** @type {const} */ (["bound", "unschedulable", "preemptions", "pending"]))
        .map((kind) => h("div", { class: "pair" }, h("span", { class: `key ${kind}` }, kind), count(bucket[kind]))),
    ]);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const steps = keySteps.get(event.key);
    if (!this.scale || event.altKey || event.ctrlKey || event.metaKey) return;
    if (steps) amend({ at: this.scale.at(this.share + steps / this.scale.timeline.buckets.length) });
    else if (event.key === "Home") amend({ at: this.scale.at(0) });
    else if (event.key === "End") amend({ at: "", to: "" });
    else return;
    event.preventDefault();
  }
}

/**
 * @param {Mark} mark
 * @param {number} share
 */
function flag(mark, share) {
  const description = `${instant(mark.time)}: ${mark.text}`;
  const link = h("a", {
    id: `mark-${mark.sequence}`, class: `mark ${mark.kind}${share > 0.9 ? " flipped" : ""}`,
    href: amended({ at: mark.sequence }), title: description, "aria-label": description,
  }, h("span", {}, mark.kind));
  link.style.left = `${100 * Math.max(0, share)}%`;
  return link;
}

/**
 * A stretch in which nothing was recording.
 * @param {{start: number, end: number}} shares
 * @param {string} text
 */
function shade({ start, end }, text) {
  const area = wide(h("div", { class: "gap", role: "img", "aria-label": text }), end - start);
  area.style.left = `${100 * start}%`;
  return area;
}
