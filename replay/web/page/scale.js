import { clock, count, day } from "./format.js";
import { parameter } from "./place.js";
/** @import { Gap, Moment, Timeline } from "./shapes.js" */

const second = 1000;
const dayLength = 86400 * second;
const timeSteps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400].map((s) => s * second);

/** Scale maps between the moments of a timeline and shares of its width, from 0 to 1. */
export class Scale {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.byTime = timeline.axis === "time";
    this.start = this.place(timeline.from);
    this.width = Math.max(1, this.place(timeline.to) - this.start);
  }

  /**
   * A moment's place on the axis: its time in milliseconds, or its number.
   * @param {Moment} moment
   */
  place(moment) {
    return this.byTime ? Date.parse(moment.time) : moment.sequence;
  }

  /**
   * A place on the axis as ?from= and ?to= take it.
   * @param {number} place
   */
  text(place) {
    return this.byTime ? new Date(place).toISOString() : String(place);
  }

  /** @param {Moment} moment */
  shareOf(moment) {
    return (this.place(moment) - this.start) / this.width;
  }

  /**
   * The part of the width that a gap takes.
   * @param {Gap} gap
   */
  sharesOf({ from, to, after, resumed }) {
    const start = this.shareOf({ sequence: after, time: from });
    const end = resumed ? this.shareOf({ sequence: resumed, time: to }) : 1;
    return { start: Math.max(0, start), end: Math.min(1, end) };
  }

  /** @param {number} share */
  bucketAt(share) {
    const { buckets } = this.timeline;
    return buckets[Math.max(0, Math.min(buckets.length - 1, Math.floor(share * buckets.length)))];
  }

  /**
   * The value of ?at= for a share. On the axis of time it is a time, since pods wait between events too.
   * @param {number} share
   */
  at(share) {
    const value = Math.round(this.start + Math.max(0, share) * this.width);
    if (!this.byTime) return this.text(Math.min(value, this.timeline.to.sequence));
    if (share >= 1) return this.timeline.to.time;
    if (value > this.start) return this.text(value);
    // A zoomed stretch may begin long after its first event.
    return /^\d{4}-/.test(parameter("from")) ? this.timeline.from.time : String(this.timeline.from.sequence);
  }

  /**
   * The inverse of at. It is NaN for what only the server can place, such as an event on the axis of time.
   * @param {string} at
   */
  shareOfAt(at) {
    if (/^\d+$/.test(at)) return this.byTime ? NaN : (Number(at) - this.start) / this.width;
    return this.byTime && /^\d{4}-/.test(at) ? (Date.parse(at) - this.start) / this.width : NaN;
  }

  /** @param {number} most */
  ticks(most) {
    const least = this.width / Math.max(1, most);
    const step = this.byTime && least > second / 2 ? timeStep(least) : roundUp(least);
    const ticks = [];
    for (let value = Math.ceil(this.start / step) * step; value <= this.start + this.width; value += step) {
      ticks.push({ share: (value - this.start) / this.width, label: this.byTime ? timeLabel(value, step) : `#${count(value)}` });
    }
    return ticks;
  }
}

/**
 * The shortest round length of time that is no less.
 * @param {number} least in milliseconds
 */
function timeStep(least) {
  return timeSteps.find((step) => step >= least) ?? roundUp(least / dayLength) * dayLength;
}

/**
 * The least of 1, 2, 5, 10, 20 and so on that is no less.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, value)));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/**
 * @param {number} time
 * @param {number} step
 */
function timeLabel(time, step) {
  if (step < second) return new Date(time).toISOString().slice(11, 23);
  if (time % dayLength === 0) return day(time);
  return step < 60 * second ? clock(time) : clock(time).slice(0, 5);
}
