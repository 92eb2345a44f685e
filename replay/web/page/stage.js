import { button, fill, h, visible } from "./dom.js";
import { Loader } from "./loader.js";
import { failure, loading } from "./notice.js";
import { amended, parameter, view } from "./place.js";
import { hideTip } from "./tooltip.js";
import { clusterView } from "./views/cluster.js";
import { nodeView } from "./views/node.js";
import { pendingView } from "./views/pending.js";
import { podView } from "./views/pod.js";
import { searchView } from "./views/search.js";

/**
 * A View lives for as long as its subject is on show. load fills its element for the URL as it is then.
 * @typedef {{title: string, element: HTMLElement, load: (signal: AbortSignal) => Promise<void>}} View
 */

const views = new Map([["node", nodeView], ["pods", searchView], ["pod", podView], ["pending", pendingView]]);

/** Stage shows the view that the URL names, or why it cannot. */
export class Stage {
  element = h("main", { tabindex: -1 });
  #subject = "";
  #asked = "";
  #restUntil = 0;
  /** @type {Loader | undefined} */
  #loader;

  showPlace() {
    const subject = JSON.stringify([view(), parameter("name"), parameter("uid")]);
    const asked = amended({ from: "", to: "", axis: "" });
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
    const shown = (views.get(view()) ?? clusterView)();
    this.#subject = subject;
    document.title = `${visible(shown.title)} · Berth`;
    this.#loader = new Loader(async (signal) => {
      const asked = this.#asked;
      const start = performance.now();
      await shown.load(signal);
      this.#restUntil = start + 4 * (performance.now() - start);
      signal.throwIfAborted();
      this.#show(shown.element);
      this.element.ariaBusy = String(asked !== this.#asked);
    }, (error) => this.#show(failure(error,
      button("Try again", () => this.refresh()),
      parameter("at") && h("a", { href: amended({ at: "" }) }, "Go to the end of the log"))));
    if (!arrived) return;
    this.element.focus({ preventScroll: true });
    scrollTo(0, 0);
  }

  /** @param {HTMLElement} content */
  #show(content) {
    this.element.ariaBusy = "false";
    fill(this.element, content);
  }
}
