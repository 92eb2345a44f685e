import { button, fill, h } from "./dom.js";
import { amend, go, href, save, view } from "./place.js";
import { themeButton } from "./theme.js";
/** @import { Status } from "./shapes.js" */

const tabs = [
  { label: "Plan", target: "plan", also: [] },
  { label: "Summary", target: "summary", also: ["evictions", "log"] },
  { label: "Cluster", target: "cluster", also: ["node"] },
  { label: "Workloads", target: "workloads", also: ["workload"] },
  { label: "Pods", target: "pods", also: ["pod"] },
  { label: "Pending", target: "pending", also: ["gang"] },
  { label: "What if", target: "whatif", also: [] },
];

/** Header is the bar at the top of every view. */
export class Header {
  #tabs = h("nav", { "aria-label": "Views" });
  #source = h("span", { class: "source" });
  #search = h("input", { id: "search", type: "search", placeholder: "Find a pod or a node", "aria-label": "Find a pod or a node", "aria-keyshortcuts": "/", autocomplete: "off" });
  #copy = button("Copy link", () => this.#copyLink(), { id: "copy", class: "quiet", title: "Copy a link to this view at this moment" });
  #pinned;
  #hasPlan = false;

  /** @param {() => import("./place.js").Parameters} pinned gives the moment and the stretch on show, in a form that means the same tomorrow */
  constructor(pinned) {
    this.#pinned = pinned;
    const form = h("form", { role: "search" }, this.#search, h("kbd", { "aria-hidden": "true" }, "/"));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      go(href("pods", { q: this.#search.value.trim() }));
      form.reset();
    });
    addEventListener("keydown", (event) => {
      const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
      if (event.key !== "/" || typing) return;
      event.preventDefault();
      this.#search.focus();
    });
    const brand = h("span", { class: "brand" }, h("img", { src: "page/icon.svg", alt: "" }), "Berth");
    this.element = h("header", {}, brand, this.#tabs, this.#source, form, this.#copy, themeButton());
  }

  showPlace() {
    fill(this.#tabs, tabs.filter(({ target }) => target !== "plan" || this.#hasPlan).map(({ label, target, also }) =>
      h("a", { id: `tab-${target}`, href: href(target), "aria-current": [target, ...also].includes(view()) && "page" }, label)));
  }

  /** @param {Status} status */
  showSource({ source, mode, plan = false }) {
    this.#hasPlan = plan;
    this.showPlace();
    fill(this.#source, mode && mode !== "live" && h("span", { class: "tag" }, mode), h("span", { title: source }, source));
  }

  async #copyLink() {
    amend(this.#pinned());
    save();
    // Over plain HTTP off loopback, a page has no clipboard.
    const copied = await navigator.clipboard?.writeText(location.href).then(() => true, () => false);
    this.#copy.textContent = copied ? "Copied" : "Link is in the address bar";
    setTimeout(() => (this.#copy.textContent = "Copy link"), 2500);
  }
}
