import { address } from "./place.js";
import { currentToken } from "./token.js";
/** @import { Routes } from "./shapes.js" */

/** Refusal is an answer other than 200, or with status 0, none at all. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error?: string, hint?: string}} problem
   */
  constructor(status, problem) {
    super(problem.error || `the server answered ${status}`);
    this.status = status;
    this.hint = problem.hint ?? "";
  }
}

/**
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {import("./place.js").Parameters} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<Routes[Route]>}
 */
export async function get(route, parameters, signal) {
  const token = currentToken();
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const response = await fetch(address(`api/v1/${route}`, parameters), { headers, signal }).catch(() => {
    throw new Refusal(0, { error: "berth ui does not answer", hint: "Check that it still runs, and any port forward to it." });
  });
  if (response.ok) return response.json();
  throw new Refusal(response.status, await response.json().catch(() => ({})));
}
