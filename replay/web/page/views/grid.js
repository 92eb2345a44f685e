// Lays the heat map's tiles out, and paints them.

import { visible } from "../dom.js";
import { holds, percent } from "../format.js";
/** @import { Group, Tile } from "./groups.js" */

/**
 * @typedef {{panels: number, columns: number, width: number, height: number, gap: number}} Grid
 *   the groups side by side, the tiles in a row of one, and a tile's size with its gap
 * @typedef {{steps: string[], absent: string, unusable: string}} Palette
 */

const panelGap = 20;
const heading = 34;
/** A taller tile has room for its name. */
const namedAbove = 36;
const heights = [58, 50, 44, 40, 34, 28, 24, 20, 17, 15, 13, 12, 11, 10, 9, 8];

/**
 * Takes the largest tiles with which the map fits.
 * @param {Group[]} groups
 * @param {number} width
 * @param {number} height
 * @returns {Grid}
 */
export function layOut(groups, width, height) {
  const rows = Math.ceil(groups.length / Math.max(1, Math.floor(width / 250)));
  const panels = Math.ceil(groups.length / rows);
  const room = Math.floor((width - panelGap * (panels - 1)) / panels);
  const gridOf = (/** @type {number} */ size) => {
    const named = size > namedAbove;
    const columns = Math.max(1, Math.floor(room / (named ? 2.1 * size : size)));
    return { panels, columns, width: named ? Math.floor(room / columns) : size, height: size, gap: named ? 3 : size > 14 ? 2 : 1 };
  };
  return heights.map(gridOf).find((grid) => heightOf(groups, grid) <= height) ?? gridOf(8);
}

/**
 * @param {Group[]} groups
 * @param {Grid} grid
 */
function heightOf(groups, { panels, columns, height }) {
  let total = 0;
  for (let i = 0; i < groups.length; i += panels) {
    const longest = Math.max(...groups.slice(i, i + panels).map((group) => group.tiles.length));
    total += heading + height * Math.ceil(longest / columns);
  }
  return total;
}

/**
 * @param {Grid} grid
 * @param {number} index
 */
export function boxOf({ columns, width, height, gap }, index) {
  return { x: (index % columns) * width, y: Math.floor(index / columns) * height, w: width - gap, h: height - gap };
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Tile[]} tiles
 * @param {Grid} grid
 * @param {Palette} palette
 * @param {string} wanted dims the tiles whose names lack it
 */
export function paint(canvas, tiles, grid, palette, wanted) {
  const width = grid.columns * grid.width;
  const height = Math.ceil(tiles.length / grid.columns) * grid.height;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  if (!pen) return;
  pen.scale(devicePixelRatio, devicePixelRatio);
  tiles.forEach((tile, i) => {
    const box = boxOf(grid, i);
    const step = tile.share > 0 ? Math.min(palette.steps.length - 1, Math.ceil(tile.share * (palette.steps.length - 1))) : 0;
    const colour = tile.unusable ? palette.unusable : palette.steps[step] ?? palette.absent;
    pen.globalAlpha = holds(tile.name, wanted) ? 1 : 0.15;
    if (Number.isNaN(tile.share)) {
      pen.strokeStyle = palette.absent;
      pen.strokeRect(box.x + 0.5, box.y + 0.5, box.w - 1, box.h - 1);
    } else {
      pen.fillStyle = colour;
      fillBox(pen, box);
    }
    if (box.h > namedAbove || tile.unusable || tile.taints) annotate(pen, tile, box, inkOn(colour));
  });
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {ReturnType<typeof boxOf>} box
 */
function fillBox(pen, { x, y, w, h }) {
  if (h < 15) return pen.fillRect(x, y, w, h);
  pen.beginPath();
  pen.roundRect(x, y, w, h, h > namedAbove ? 5 : 2);
  return pen.fill();
}

/**
 * A cross is a node out of service and a dot a taint, so that neither rests on colour.
 * @param {CanvasRenderingContext2D} pen
 * @param {Tile} tile
 * @param {ReturnType<typeof boxOf>} box
 * @param {string} ink
 */
function annotate(pen, tile, { x, y, w, h }, ink) {
  pen.fillStyle = ink;
  pen.strokeStyle = ink;
  const named = h > namedAbove;
  const [cx, cy, r] = named ? [x + w - 12, y + h - 13, 4] : [x + w / 2, y + h / 2, Math.min(5, h / 3)];
  pen.beginPath();
  if (tile.unusable) pen.stroke(new Path2D(`M${cx - r} ${cy - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`));
  else if (tile.taints) pen.arc(cx, cy, r / 1.7, 0, 2 * Math.PI);
  pen.fill();
  if (!named) return;
  pen.font = "11px system-ui, sans-serif";
  pen.fillText(shortened(pen, visible(tile.label), w - 10), x + 7, y + h / 2 - 4);
  pen.font = "600 13px system-ui, sans-serif";
  const use = Number.isNaN(tile.share) ? "none" : percent(tile.share);
  pen.fillText(tile.unusable && pen.measureText(tile.unusable).width < w - 26 ? tile.unusable : use, x + 7, y + h / 2 + 12);
}

/**
 * Keeps the end, in which nodes' names differ.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 */
function shortened(pen, text, width) {
  let shown = text;
  for (let keep = Math.min(text.length, 60); keep > 0; keep--) {
    if (pen.measureText(shown).width <= width) break;
    shown = `…${text.slice(-keep)}`;
  }
  return shown;
}

/** @param {string} colour as rgb(r, g, b) */
function inkOn(colour) {
  const [r = 0, g = 0, b = 0] = (colour.match(/\d+/g) ?? []).map(Number);
  return 0.3 * r + 0.59 * g + 0.11 * b > 128 ? "#10151d" : "#fff";
}
