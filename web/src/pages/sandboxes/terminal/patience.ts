const firstMs = 250;
const longestMs = 4000;

/** Paces the attempts of one call that is repeated until it works. */
export class Patience {
  #ms = firstMs;
  #attempt = new AbortController();

  /** Returns the signal of a new attempt, which `stop` and `interrupt` both abort. */
  attempt(stop: AbortSignal): AbortSignal {
    this.#attempt = new AbortController();
    return AbortSignal.any([stop, this.#attempt.signal]);
  }

  interrupt(): void {
    this.#attempt.abort();
  }

  reset(): void {
    this.#ms = firstMs;
  }

  /** Waits longer each time, or until the attempt is aborted. */
  wait(attempt: AbortSignal): Promise<void> {
    const ms = this.#ms;
    this.#ms = Math.min(2 * ms, longestMs);
    return Promise.race([aborted(attempt), new Promise<void>((resolve) => setTimeout(resolve, ms))]);
  }
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve(), { once: true })));
}
