import { fill, h } from "../dom.js";
import { plural, usage } from "../format.js";
import { go, href } from "../place.js";
import { hideTip, showTip } from "../tooltip.js";
import { boxOf, layOut, paint } from "./grid.js";
/** @import { Grid } from "./grid.js" */
/** @import { Group, Tile } from "./groups.js" */

/** @typedef {{group: number, index: number}} Spot */

/** HeatMap draws each group on a canvas, and is one stop for the keyboard. */
export class HeatMap {
  /** @type {Group[]} */
  #groups = [];
  /** @type {string[]} */
  #resources = [];
  /** @type {{element: HTMLElement, heading: HTMLElement, canvas: HTMLCanvasElement}[]} */
  #panels = [];
  /** @type {Grid} */
  #grid = layOut([], 0, 0);
  #wanted = "";
  #selected = "";
  #ring = h("div", { class: "ring" });
  #spoken = h("div", { id: "selected", class: "spoken", "aria-live": "polite" });
  #swatches = Array.from({ length: 11 }, (_, i) => h("span", { class: `heat-${i}` }));
  #map = h("div", {
    id: "heatmap", class: "heatmap", tabindex: 0, role: "application",
    "aria-label": "Nodes. Arrows move, Page Up and Page Down change group, Enter opens.",
  });
  element = h("div", {}, this.#map, this.#spoken, h("div", { class: "heat-legend" },
    "0%", h("span", { class: "swatches" }, this.#swatches), "100% requested", h("span", {}, "× out of service"), h("span", {}, "• tainted"),
    h("span", { class: "keys" }, "Arrows move, Enter opens")));

  constructor() {
    const map = this.#map;
    map.addEventListener("pointermove", (event) => this.#hover(this.#under(event), event));
    map.addEventListener("pointerleave", () => this.#hover(undefined));
    map.addEventListener("click", (event) => this.#open(this.#under(event)));
    map.addEventListener("focus", () => {
      if (map.matches(":focus-visible")) this.#select(this.#spot());
    });
    map.addEventListener("blur", () => this.#hover(undefined));
    map.addEventListener("keydown", (event) => this.#press(event));
    // Drawing changes the map's height, which must not happen inside the observer.
    new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(map);
    const retheme = () => {
      if (map.isConnected) this.#draw();
      else removeEventListener("themechange", retheme);
    };
    addEventListener("themechange", retheme);
  }

  /**
   * @param {Group[]} groups
   * @param {string[]} resources
   * @param {string} wanted
   */
  show(groups, resources, wanted) {
    this.#groups = groups;
    this.#resources = resources;
    this.#wanted = wanted;
    if (this.#panels.length !== groups.length) {
      this.#panels = groups.map(() => {
        const [heading, canvas] = [h("h3"), h("canvas")];
        return { heading, canvas, element: h("div", { class: "panel" }, heading, canvas) };
      });
      this.#map.replaceChildren(...this.#panels.map((panel) => panel.element));
    }
    this.#draw();
  }

  #draw() {
    if (!this.#map.clientWidth || this.#groups.length === 0) return;
    const room = Math.max(380, innerHeight - (this.#map.getBoundingClientRect().top + scrollY) - 60);
    const grid = layOut(this.#groups, this.#map.clientWidth, room);
    this.#grid = grid;
    const steps = this.#swatches.map((swatch) => getComputedStyle(swatch).backgroundColor);
    const style = getComputedStyle(this.#map);
    const palette = { steps, absent: style.borderColor, unusable: style.columnRuleColor };
    this.#map.style.gridTemplateColumns = `repeat(${grid.panels}, minmax(0, 1fr))`;
    this.#groups.forEach(({ title, tiles, use }, i) => {
      const panel = this.#panels[i];
      if (!panel) return;
      fill(panel.heading, h("strong", {}, title), h("span", {}, use));
      paint(panel.canvas, tiles, grid, palette, this.#wanted);
    });
    if (this.#map.matches(":focus-visible")) this.#outline(this.#spot());
  }

  /** @param {Spot | undefined} spot */
  #tile(spot) {
    return spot && this.#groups[spot.group]?.tiles[spot.index];
  }

  /** The selection is kept by name, so it outlasts a change of moment or order. */
  #spot() {
    const spots = this.#groups.map(({ tiles }, group) => ({ group, index: tiles.findIndex((tile) => tile.name === this.#selected) }));
    return spots.find((spot) => spot.index >= 0) ?? { group: 0, index: 0 };
  }

  /** @param {MouseEvent} event */
  #under(event) {
    const { columns, width, height } = this.#grid;
    const group = this.#panels.findIndex((panel) => panel.canvas === event.target);
    const spot = { group, index: Math.floor(event.offsetY / height) * columns + Math.min(columns - 1, Math.floor(event.offsetX / width)) };
    return this.#tile(spot) && spot;
  }

  /**
   * @param {Spot | undefined} spot
   * @param {{clientX: number, clientY: number}} [point]
   */
  #hover(spot, point) {
    const tile = this.#tile(spot);
    this.#outline(spot);
    this.#map.classList.toggle("pointing", Boolean(tile));
    if (tile && point) showTip(point.clientX, point.clientY, this.#describe(tile));
    else hideTip();
  }

  /** @param {Spot | undefined} spot */
  #outline(spot) {
    const panel = spot && this.#panels[spot.group];
    if (!panel) return this.#ring.remove();
    const { x, y, w, h } = boxOf(this.#grid, spot.index);
    Object.assign(this.#ring.style, { left: `${x}px`, top: `${y + panel.canvas.offsetTop}px`, width: `${w}px`, height: `${h}px` });
    return panel.element.append(this.#ring);
  }

  /** @param {Spot} spot */
  #select(spot) {
    const tile = this.#tile(spot);
    if (!tile) return;
    this.#selected = tile.name;
    this.#outline(spot);
    this.#ring.scrollIntoView({ block: "nearest" });
    const { right, bottom } = this.#ring.getBoundingClientRect();
    this.#hover(spot, { clientX: right - 8, clientY: bottom - 8 });
    fill(this.#spoken, this.#describe(tile));
  }

  /** @param {Tile} tile */
  #describe(tile) {
    const uses = this.#resources.flatMap((name, i) => {
      const [requested = 0, allocatable = 0] = [tile.requested[i], tile.allocatable[i]];
      if (!requested && !allocatable) return [];
      return h("div", { class: "pair" }, h("span", {}, `${name} `), `${usage(name, requested, allocatable)} `);
    });
    const taints = tile.taints ?? 0;
    return [h("strong", {}, `${tile.name} `), ...uses, tile.unusable && h("div", { class: "bad" }, `${tile.unusable}, so its room is of no use `), taints > 0 && h("div", {}, plural(taints, "taint"))];
  }

  /** @param {Spot | undefined} spot */
  #open(spot) {
    const tile = this.#tile(spot);
    if (tile) go(href("node", { name: tile.name }));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const spot = this.#spot();
    const next = moved(spot, event.key, this.#groups.map((group) => group.tiles.length), this.#grid.columns);
    if (event.key === "Enter") this.#open(spot);
    else if (next) this.#select(next);
    else return;
    event.preventDefault();
  }
}

/**
 * Past either end of a group lies its neighbour.
 * @param {Spot} spot
 * @param {string} key
 * @param {number[]} sizes of the groups
 * @param {number} columns
 * @returns {Spot | undefined}
 */
function moved({ group, index }, key, sizes, columns) {
  const last = (/** @type {number} */ of) => ({ group: of, index: (sizes[of] ?? 0) - 1 });
  const step = new Map([["ArrowLeft", -1], ["ArrowRight", 1], ["ArrowUp", -columns], ["ArrowDown", columns]]).get(key);
  if (step && index + step < 0) return last(group - 1);
  if (step) return index + step > last(group).index ? { group: group + 1, index: 0 } : { group, index: index + step };
  return new Map([
    ["PageUp", { group: group - 1, index: 0 }], ["PageDown", { group: group + 1, index: 0 }],
    ["Home", { group, index: 0 }], ["End", last(group)],
  ]).get(key);
}
