import { setImmediate } from "node:timers/promises";

import { sleep } from "./abort.js";
import { ResourceExhaustedError, UnavailableError } from "./errors.js";

const firstPauseMs = 20;
const longestPauseMs = 1000;
/** How long a silent stream must last to count as the end of an outage. */
const healthyAfterMs = 3000;

/** Below the idle timeout of the usual proxies. */
export const longPollMs = 25_000;
/** Paces polls that come back early. */
export const pollPauseMs = 200;

/**
 * Lets the agent drop the idle connections that were closed while the program was busy, for a call that has only one attempt.
 * The first turn of the event loop may be past its poll, the second reads their end, and the third closes them.
 */
export async function noticeClosed(): Promise<void> {
  for (let turn = 0; turn < 3; turn++) await setImmediate();
}

/** Paces the attempts during one outage. */
export class Backoff {
  readonly #made = performance.now();
  #since: number | undefined;
  #pauseMs = 0;

  constructor(
    private readonly patience: { readonly patienceMs: number; readonly reached: boolean },
    private readonly signal: AbortSignal | undefined,
  ) {}

  /** Starts afresh, after an attempt made progress. */
  reset(): void {
    this.#since = undefined;
    this.#pauseMs = 0;
  }

  /** Starts afresh if a stream that was opened at that time has lasted. */
  lastedSince(openedAt: number): void {
    if (performance.now() - openedAt > healthyAfterMs) this.reset();
  }

  /** Returns when it is time for another attempt, or throws. A call that is not `repeatable` is tried again only if it was turned away. */
  async wait(error: unknown, repeatable = true): Promise<void> {
    this.signal?.throwIfAborted();
    const askedMs = error instanceof ResourceExhaustedError ? error.retryAfterMs : undefined;
    if (askedMs === undefined && !(repeatable && error instanceof UnavailableError)) throw error;
    // The first attempt counts if nothing ever answered, so that a connection that timed out is not tried twice.
    this.#since ??= this.patience.reached ? performance.now() : this.#made;
    this.#pauseMs = Math.min(Math.max(2 * this.#pauseMs, firstPauseMs), longestPauseMs);
    const pauseMs = (askedMs ?? 0) + (this.#pauseMs * (1 + Math.random())) / 2;
    if (performance.now() - this.#since + pauseMs > this.patience.patienceMs) throw error;
    await sleep(pauseMs, this.signal);
  }

  async repeat<T>(attempt: () => Promise<T>, repeatable = true): Promise<T> {
    if (!repeatable) await noticeClosed();
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        await this.wait(error, repeatable);
      }
    }
  }
}
