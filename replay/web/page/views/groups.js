// Turns the cluster's nodes into the groups of the heat map.

import { count, percent, plural } from "../format.js";
/** @import { Cell, Layout } from "../shapes.js" */

/**
 * A share is NaN where there is none of the resource.
 * @typedef {Cell & {share: number, label: string}} Tile
 * @typedef {{title: string, use: string, tiles: Tile[]}} Group
 */

export const zoneLabel = "topology.kubernetes.io/zone";
/** A label such as the hostname has too many values to draw each apart. */
const mostGroups = 60;
const natural = new Intl.Collator("en", { numeric: true });

/**
 * @param {Layout} cluster
 * @param {string} resource or "" for each node's fullest
 * @param {boolean} grouped
 * @param {boolean} byUse
 * @returns {Group[]}
 */
export function groupsOf(cluster, resource, grouped, byUse) {
  const column = cluster.resources.indexOf(resource);
  const labelOf = labeller(cluster.nodes.map(({ name }) => name));
  const tiles = cluster.nodes.map((cell) => ({ ...cell, label: labelOf(cell.name), share: resource ? shareOf(cell, column) : fullest(cell) }));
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
    .map((group) => ({ ...group, use: useText(group.tiles, cluster.resources, resource) }));
}

/**
 * A tile has room only for the end of a name, and a cloud's nodes all end in one domain. So the domain is left out, unless it tells nodes apart.
 * @param {string[]} names
 * @returns {(name: string) => string}
 */
function labeller(names) {
  const host = (/** @type {string} */ name) => name.replace(/\.[a-z].*/, "");
  return new Set(names.map(host)).size === names.length ? host : (name) => name;
}

/**
 * @param {Cell[]} cells
 * @param {number} column
 */
function totalOf(cells, column) {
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
export function fullest(cell) {
  return Math.max(0, ...cell.requested.map((_, column) => shareOf(cell, column) || 0));
}

/**
 * Says how full some nodes are together, as berth state -l does: the unusable ones are counted apart.
 * @param {Cell[]} cells
 * @param {string[]} resources
 * @param {string} resource or "" for the fullest
 */
export function useText(cells, resources, resource) {
  const usable = cells.filter((cell) => !cell.unusable);
  const uses = resources.map((name, column) => ({ name, ...totalOf(usable, column) }))
    .filter(({ name, allocatable }) => allocatable > 0 && (!resource || name === resource))
    .map(({ name, requested, allocatable }) => ({ name, share: requested / allocatable }));
  const [most] = uses.sort((a, b) => b.share - a.share);
  const unusable = cells.length - usable.length;
  return [plural(cells.length, "node"), unusable > 0 && `${count(unusable)} unusable`, most && `${most.name} ${percent(most.share)}`].filter(Boolean).join(" · ");
}
