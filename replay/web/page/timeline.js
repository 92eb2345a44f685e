import { get, isPassing } from "./api.js";
import { button, fill, h } from "./dom.js";
import { count, instant } from "./format.js";
import { Loader } from "./loader.js";
import { address, amend, isAdrift, parameter, pin } from "./place.js";
import { Scale } from "./scale.js";
import { Track } from "./track.js";
/** @import { At, Status } from "./shapes.js" */

const barWidth = 6;
/** The narrowest stretch on the axis of time, in milliseconds. */
const narrowest = 4;

/** Timeline shows the whole log, and says which moment of it the view is at. */
export class Timeline {
  /** @type {Status | undefined} */
  #status;
  /** @type {{at: string, moment: At} | undefined} what the server last made of ?at=, which may be empty */
  #resolved;
  #window = "";
  #failed = false;
  #track = new Track();
  #readout = h("output", { id: "moment", "aria-live": "off" });
  #gapKey = h("span", { class: "key gap", hidden: true }, "not recorded");
  #problem = h("span", { class: "bad", role: "alert" });
  #follow = button("", () => amend(parameter("at") ? { at: "", to: "" } : { at: this.pinned().at }), { id: "follow" });
  #axis = button("", () => amend({ axis: this.#track.scale?.byTime ? "events" : "time" }), { id: "axis", title: "Lay the log out by time, or by event" });
  #whole = button("All", () => amend({ from: "", to: "" }), { id: "whole", title: "Show the whole log" });
  #loader = new Loader((signal) => this.#load(signal), (error) => this.#fail(error));
  #resolver = new Loader((signal) => this.#resolve(signal), (error) => fill(this.#readout, isPassing(error) ? "" : "No such moment"));

  constructor() {
    const named = (/** @type {string} */ id, /** @type {string} */ title) => ({ id, title, "aria-label": title });
    const controls = h("div", { class: "controls" },
      h("span", { class: "joined" },
        button("‹", () => this.#step(-1), named("earlier", "One event earlier")),
        button("›", () => this.#step(1), named("later", "One event later"))),
      this.#readout, this.#follow, this.#problem,
      h("span", { class: "legend" }, ["bound", "unschedulable", "preemptions", "pending"].map((kind) => h("span", { class: `key ${kind}` }, kind)), this.#gapKey),
      this.#axis,
      h("span", { class: "joined" },
        button("+", () => this.#zoom(1 / 4), named("zoom-in", "Zoom in")),
        button("−", () => this.#zoom(4), named("zoom-out", "Zoom out")),
        this.#whole));
    this.element = h("section", { class: "timeline", "aria-label": "Timeline" }, controls, this.#track.element);
    new ResizeObserver(() => this.showPlace()).observe(this.#track.element);
  }

  /** @param {Status} status */
  showStatus(status) {
    const changed = status.live || status.notice || this.#failed || status.read !== this.#status?.read;
    this.#status = status;
    if (changed) this.#loader.request();
    this.showPlace();
  }

  showPlace() {
    if (!this.#status || !this.element.isConnected) return;
    const wanted = address("", this.#query());
    if (wanted !== this.#window) this.#loader.request();
    this.#window = wanted;
    this.#track.linkMarks();
    if (parameter("at") && !isAdrift() && parameter("at") !== this.#resolved?.at) this.#resolver.request();
    this.#draw();
  }

  /**
   * Takes the moment that a view shows, so that the page has only one.
   * @param {string} at
   * @param {At} moment
   */
  showMoment(at, moment) {
    if (at !== parameter("at")) return;
    this.#resolved = { at, moment };
    this.#draw();
  }

  /** The moment and the stretch on show, in a form that means the same tomorrow. */
  pinned() {
    const moment = this.#moment();
    const { scale } = this.#track;
    const end = scale && (scale.byTime ? scale.timeline.to.time : scale.timeline.to.sequence);
    // A zoomed stretch that ends with the log would grow with it.
    return { at: parameter("at") || (moment && pin(moment)), to: parameter("to") || (parameter("from") && end) };
  }

  /** @returns {At | undefined} */
  #moment() {
    if (parameter("at") || this.#resolved?.at === "") return this.#resolved?.moment;
    return this.#status && { ...this.#status.newest, asOf: this.#status.currentAt };
  }

  #query() {
    const buckets = Math.max(1, Math.min(2000, Math.floor(this.#track.element.clientWidth / barWidth)));
    return { from: parameter("from"), to: parameter("to"), axis: parameter("axis"), buckets };
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const query = this.#query();
    this.#window = address("", query);
    this.#track.draw(new Scale(await get("timeline", query, signal)));
    this.#failed = false;
    fill(this.#problem);
    this.showPlace(); // the width may have changed meanwhile
  }

  /** @param {unknown} error */
  #fail(error) {
    // The banner tells of an outage.
    this.#failed = isPassing(error);
    fill(this.#problem, !this.#failed && error instanceof Error && error.message);
  }

  /** @param {AbortSignal} signal */
  async #resolve(signal) {
    const at = parameter("at");
    this.#resolved = { at, moment: await get("moment", { at }, signal) };
    this.#draw();
  }

  #draw() {
    const at = parameter("at");
    const scale = this.#track.scale;
    const moment = this.#moment();
    const live = this.#status?.live;
    const interrupted = Boolean(this.#status?.notice);
    if (at) fill(this.#follow, live || interrupted ? "Follow" : "To the end");
    else if (interrupted) fill(this.#follow, "Not current");
    else fill(this.#follow, live ? "Live" : "End of the log");
    this.#follow.classList.toggle("live", !at && Boolean(live));
    this.#follow.classList.toggle("interrupted", !at && interrupted);
    this.#follow.disabled = !at && !live && !interrupted;
    this.#gapKey.hidden = !scale?.timeline.gaps.some((gap) => gap.after > 0);
    this.#whole.disabled = !parameter("from") && !parameter("to");
    fill(this.#axis, scale?.byTime ? "By time" : "By event");
    if (moment) fill(this.#readout, h("strong", {}, instant(moment.asOf)), ` event ${count(moment.sequence)}`);
    if (!scale) return;
    let share = !at && !parameter("to") && !interrupted ? 1 : scale.shareOfAt(at);
    if (Number.isNaN(share)) share = moment ? scale.shareOf({ sequence: moment.sequence, time: moment.asOf }) : 1;
    this.#track.placeCursor(share, this.#readout.textContent);
  }

  /** @param {number} events */
  #step(events) {
    const at = parameter("at");
    const from = /^\d+$/.test(at) ? Number(at) : this.#moment()?.sequence;
    if (!this.#status || from === undefined) return;
    amend({ at: Math.max(this.#status.oldest.sequence, Math.min(this.#status.newest.sequence, from + events)) });
  }

  /**
   * Keeps the cursor where it is on the screen.
   * @param {number} factor of the width
   */
  #zoom(factor) {
    const { scale, share } = this.#track;
    if (!scale || !this.#status) return;
    const { oldest, newest, live, notice, now } = this.#status;
    const cursor = scale.start + share * scale.width;
    const width = Math.max(scale.width * factor, scale.byTime ? narrowest : 1);
    const first = Math.floor(cursor - share * width);
    const last = Math.ceil(cursor + (1 - share) * width);
    // An edge that is left out stays with its end of the log.
    const follows = live && !parameter("at") && !parameter("to");
    const end = scale.place({ sequence: newest.sequence, time: live || notice ? now : newest.time });
    amend({ from: first > scale.place(oldest) ? scale.text(first) : "", to: last < end && !follows ? scale.text(last) : "" });
  }
}
