import { address } from "./place.js";
import { currentToken } from "./token.js";
/** @import { Routes } from "./shapes.js" */

/** Refusal is an answer other than 200, or with status 0, none at all. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{error?: string, hint?: string, candidates?: string[]}} problem
   */
  constructor(status, problem) {
    super(problem.error || `the server answered ${status}`);
    this.status = status;
    this.hint = problem.hint ?? "";
    this.candidates = problem.candidates ?? [];
  }
}

/**
 * Says whether asking again later may succeed.
 * @param {unknown} error
 */
export function isPassing(error) {
  return error instanceof Refusal && [0, 429, 503, 504].includes(error.status);
}

/**
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {import("./place.js").Parameters} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<Routes[Route]>}
 */
export function get(route, parameters, signal) {
  return ask(route, parameters, { signal });
}

/**
 * Asks a question that is too long for an address.
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {import("./place.js").Parameters} parameters
 * @param {object} question
 * @param {AbortSignal} signal
 * @returns {Promise<Routes[Route]>}
 */
export function post(route, parameters, question, signal) {
  return ask(route, parameters, { method: "POST", body: JSON.stringify(question), signal });
}

/**
 * @param {string} route
 * @param {import("./place.js").Parameters} parameters
 * @param {RequestInit} request
 */
async function ask(route, parameters, request) {
  const token = currentToken();
  const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
  const noAnswer = () => {
    throw new Refusal(0, { error: "berth ui does not answer", hint: "Check that it still runs, and any port forward or proxy before it." });
  };
  const response = await fetch(address(`api/v1/${route}`, parameters), { ...request, headers }).catch(noAnswer);
  // Every answer of berth ui is JSON. Anything else is a proxy's, or was cut short.
  const answer = await response.json().catch(noAnswer);
  if (response.ok) return answer;
  throw new Refusal(response.status, answer);
}
