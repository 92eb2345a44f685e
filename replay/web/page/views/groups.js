// Turns the cluster's nodes into the groups of the heat map.

/** @import { Cell, Cluster } from "../shapes.js" */

/**
 * A share is NaN where there is none of the resource.
 * @typedef {Cell & {share: number}} Tile
 * @typedef {{title: string, share: number, tiles: Tile[]}} Group
 */

/** A label such as the hostname has too many values to draw each apart. */
const mostGroups = 60;
const natural = new Intl.Collator("en", { numeric: true });

/**
 * @param {Cluster} cluster
 * @param {string} resource or "" for each node's fullest
 * @param {boolean} grouped
 * @param {boolean} byUse
 * @returns {Group[]}
 */
export function groupsOf(cluster, resource, grouped, byUse) {
  const column = cluster.resources.indexOf(resource);
  const tiles = cluster.nodes.map((cell) => ({ ...cell, share: resource ? shareOf(cell, column) : fullest(cell) }));
  tiles.sort((a, b) => natural.compare(a.name, b.name));
  if (byUse) tiles.sort((a, b) => (b.share >= 0 ? b.share : -1) - (a.share >= 0 ? a.share : -1));

  /** @type {Map<string | undefined, Tile[]>} */
  const byValue = new Map();
  for (const tile of tiles) {
    const group = byValue.get(tile.group) ?? [];
    group.push(tile);
    byValue.set(tile.group, group);
  }
  const unlabelled = byValue.get(undefined) ?? [];
  byValue.delete(undefined);
  const largest = [...byValue].map(([value, tiles]) => ({ title: value || "(empty)", tiles })).sort((a, b) => b.tiles.length - a.tiles.length);
  return [
    ...largest.slice(0, mostGroups).sort((a, b) => natural.compare(a.title, b.title)),
    { title: "Other values", tiles: largest.slice(mostGroups).flatMap((group) => group.tiles) },
    { title: grouped ? "Without the label" : "All nodes", tiles: unlabelled },
  ].filter((group) => group.tiles.length > 0)
    .map((group) => ({ ...group, share: mean(group.tiles) }));
}

/**
 * @param {Cell[]} cells
 * @param {number} column
 */
export function totalOf(cells, column) {
  let [requested, allocatable] = [0, 0];
  for (const cell of cells) {
    requested += cell.requested[column] ?? 0;
    allocatable += cell.allocatable[column] ?? 0;
  }
  return { requested, allocatable };
}

/**
 * @param {Cell} cell
 * @param {number} column
 */
function shareOf(cell, column) {
  const [requested = 0, allocatable = 0] = [cell.requested[column], cell.allocatable[column]];
  return requested || allocatable ? requested / Math.max(1, allocatable) : NaN;
}

/** @param {Cell} cell */
function fullest(cell) {
  return Math.max(0, ...cell.requested.map((_, column) => shareOf(cell, column) || 0));
}

/** @param {Tile[]} tiles */
function mean(tiles) {
  const having = tiles.filter((tile) => tile.share >= 0);
  return having.reduce((sum, tile) => sum + tile.share, 0) / having.length;
}
