import { isPassing } from "./api.js";
import { button, fill, h, visible } from "./dom.js";
import { Loader } from "./loader.js";
import { failure, loading } from "./notice.js";
import { amended, parameter, view } from "./place.js";
import { hideTip } from "./tooltip.js";
import { clusterView } from "./views/cluster.js";
import { evictionsView } from "./views/evictions.js";
import { gangView } from "./views/gang.js";
import { logView } from "./views/log.js";
import { nodeView } from "./views/node.js";
import { pendingView } from "./views/pending.js";
import { planView } from "./views/plan.js";
import { podView } from "./views/pod.js";
import { searchView } from "./views/search.js";
import { summaryView } from "./views/summary.js";
import { whatIfView } from "./views/whatif.js";
import { workloadView } from "./views/workload.js";
import { workloadsView } from "./views/workloads.js";
/** @import { At } from "./shapes.js" */

/**
 * A View lives for as long as its subject is on show. load fills its element for the URL as it is then, and returns
 * the moment that it shows.
 * @typedef {{title: string, element: HTMLElement, load: (signal: AbortSignal) => Promise<At>}} View
 */

const views = new Map([
  ["cluster", clusterView], ["node", nodeView], ["pods", searchView], ["pod", podView], ["pending", pendingView], ["gang", gangView],
  ["evictions", evictionsView], ["log", logView], ["workloads", workloadsView], ["workload", workloadView], ["whatif", whatIfView], ["plan", planView],
]);

/** Stage shows the view that the URL names, or why it cannot. */
export class Stage {
  #notes = h("div", { class: "notes", role: "note" });
  #content = h("div");
  element = h("main", { tabindex: -1 }, this.#notes, this.#content);
  /** Set while the last load has failed for a reason that may pass. */
  failed = false;
  #subject = "";
  #asked = "";
  /** The address whose answer is on show, if any. */
  #shown = "";
  #restUntil = 0;
  /** @type {Loader | undefined} */
  #loader;
  #loaded;

  /** @param {(at: string, moment: At) => void} loaded hears which moment each load made of ?at= */
  constructor(loaded) {
    this.#loaded = loaded;
  }

  showPlace() {
    const subject = JSON.stringify([view(), parameter("name"), parameter("uid")]);
    const asked = amended({});
    if (subject !== this.#subject) this.#open(subject);
    else if (asked === this.#asked) return;
    this.#asked = asked;
    this.element.ariaBusy = "true";
    this.refresh();
  }

  refresh() {
    this.#loader?.request();
  }

  /** Following a busy log must leave the server most of its time, however costly the view is. */
  get rested() {
    return performance.now() >= this.#restUntil;
  }

  /**
   * Shows something other than a view, until the next showPlace.
   * @param {HTMLElement} notice
   */
  interrupt(notice) {
    this.#loader?.cancel();
    this.#loader = undefined;
    this.#subject = "";
    this.#show(notice);
  }

  /** @param {string} subject */
  #open(subject) {
    const arrived = this.#subject !== "";
    this.interrupt(loading("Loading"));
    hideTip();
    const shown = (views.get(view()) ?? summaryView)();
    this.#subject = subject;
    document.title = `${visible(shown.title)} · Berth`;
    this.#loader = new Loader((signal) => this.#load(shown, signal), (error) => this.#fail(error));
    if (!arrived) return;
    this.element.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  /**
   * @param {View} shown
   * @param {AbortSignal} signal
   */
  async #load(shown, signal) {
    const asked = this.#asked;
    const at = parameter("at");
    const start = performance.now();
    const moment = await shown.load(signal);
    this.#restUntil = start + 4 * (performance.now() - start);
    signal.throwIfAborted();
    this.#show(shown.element, moment.notes);
    this.#shown = asked;
    this.element.ariaBusy = String(asked !== this.#asked);
    this.#loaded(at, moment);
  }

  /** @param {unknown} error */
  #fail(error) {
    // In an outage the last answer is worth more than an error, and the banner says how old it is.
    const keep = isPassing(error) && this.#shown === this.#asked;
    if (!keep) {
      this.#show(failure(error,
        button("Try again", () => this.refresh()),
        parameter("at") && h("a", { href: amended({ at: "" }) }, "Go to the end of the log")));
    }
    this.failed = isPassing(error);
  }

  /**
   * @param {HTMLElement} content
   * @param {string[]} [notes] on what the record does not cover
   */
  #show(content, notes = []) {
    this.failed = false;
    this.#shown = "";
    this.element.ariaBusy = "false";
    fill(this.#notes, notes.map((note) => h("p", {}, note)));
    fill(this.#content, content);
  }
}
