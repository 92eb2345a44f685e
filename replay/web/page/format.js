const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const cores = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });

/** @param {number} n */
export function count(n) {
  return grouped.format(n);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function plural(n, noun) {
  return `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * Times are in UTC, as the commands print them.
 * @param {string | number} time
 */
export function clock(time) {
  return new Date(time).toISOString().slice(11, 19);
}

/** @param {string | number} time */
export function day(time) {
  return new Date(time).toISOString().slice(0, 10);
}

/** @param {string | number} time */
export function instant(time) {
  return `${day(time)} ${clock(time)} UTC`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const s = Math.max(0, Math.floor(seconds));
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${s % 60}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${Math.floor((s % 3600) / 60)}m`;
  return `${Math.floor(s / 86400)}d ${Math.floor((s % 86400) / 3600)}h`;
}

/** @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  // Only a share that is really whole is rounded to 100%.
  const rounded = Math.round(100 * share);
  return `${share < 1 ? Math.min(rounded, 99) : rounded}%`;
}

/**
 * Only bytes are rounded. Round a request up and what is free down, so that a pod that misses never seems to fit.
 * @param {string} resource
 * @param {number} amount millicores for cpu, else bytes or units
 * @param {(n: number) => number} round
 */
export function quantity(resource, amount, round = Math.ceil) {
  if (resource === "cpu") return amount > 0 && amount < 1000 ? `${amount}m` : cores.format(amount / 1000);
  if (!/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource)) return count(amount);
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, amount)) / 10));
  return count(round((10 * amount) / 1024 ** power) / 10) + ["", "Ki", "Mi", "Gi", "Ti", "Pi"][power];
}

/**
 * @param {string} resource
 * @param {number} requested
 * @param {number} allocatable
 */
export function usage(resource, requested, allocatable) {
  const free = quantity(resource, Math.max(0, allocatable - requested), Math.floor);
  return `${quantity(resource, requested, Math.round)} of ${quantity(resource, allocatable, Math.round)}, ${free} free`;
}

/** @param {{namespace?: string, name: string}} object */
export function fullName({ namespace, name }) {
  return namespace ? `${namespace}/${name}` : name;
}

/**
 * Says whether a name holds a text, in any case.
 * @param {string} name
 * @param {string} text
 */
export function holds(name, text) {
  return name.toLowerCase().includes(text.toLowerCase());
}
