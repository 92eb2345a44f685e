const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });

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

/**
 * Rounds down, as the commands do, so that only what is full reads 100%.
 * @param {number} share
 */
export function percent(share) {
  // In floating point, 100 times 0.29 is a little less than 29.
  return `${Math.floor(Number((100 * share).toPrecision(15)))}%`;
}

/**
 * Writes an amount as berth state does. Only bytes are rounded.
 * Round a request up and what is free down, so that a pod that misses never seems to fit.
 * @param {string} resource
 * @param {number} amount millicores for cpu, else bytes or units
 * @param {(n: number) => number} round
 */
export function quantity(resource, amount, round = Math.ceil) {
  if (resource === "cpu") return String(amount / 1000);
  if (!/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource)) return String(amount);
  const power = Math.floor(Math.log2(Math.max(1, amount)) / 10);
  return String(round((10 * amount) / 1024 ** power) / 10) + ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][power];
}

/**
 * @param {string} resource
 * @param {number} requested
 * @param {number} allocatable
 * @param {number} left which for several nodes is more than the difference if one is overfilled
 */
export function usage(resource, requested, allocatable, left = Math.max(0, allocatable - requested)) {
  const free = quantity(resource, left, Math.floor);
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
