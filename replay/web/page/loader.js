/**
 * Loader runs one load at a time. What is asked for meanwhile becomes one more load, so a drag shows
 * as many moments as the server can give, and ends on the last.
 */
export class Loader {
  /** @type {AbortController | undefined} */
  #running;
  #again = false;
  #load;
  #failed;

  /**
   * @param {(signal: AbortSignal) => Promise<void>} load
   * @param {(error: unknown) => void} failed
   */
  constructor(load, failed) {
    this.#load = load;
    this.#failed = failed;
  }

  async request() {
    this.#again = true;
    if (this.#running) return;
    const running = new AbortController();
    this.#running = running;
    while (this.#running === running && this.#again) {
      this.#again = false;
      try {
        await this.#load(running.signal);
      } catch (error) {
        if (!running.signal.aborted) this.#failed(error);
      }
    }
    if (this.#running === running) this.#running = undefined;
  }

  /** Gives up the load, which makes the server give it up too. */
  cancel() {
    this.#running?.abort();
    this.#running = undefined;
  }
}
