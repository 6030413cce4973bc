import { Code } from "@connectrpc/connect";
import { EventService } from "@gen/v1/event_pb";

import { checkIdentity, refreshAll, refreshFamilies } from "./cache";
import { codeOf } from "./errors";
import { createStore, useStore } from "./store";
import { client } from "./transport";

/** The least time between two rounds of reading again, so that a busy tenant does not flood the API. */
const refreshGapMs = 400;
const firstRetryMs = 500;
const longestRetryMs = 5000;

/** The tool layer records a change before it commits, so the read that such an event causes can come too early. */
const earlyFamilies = ["pack", "connector"];
const readAgainMs = [1000, 5000, 20_000];

const lost = createStore(false);
let interrupt = (): void => undefined;
const changed = new Set<string>();
let refreshing = false;

function pause(ms: number | undefined, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) resolve();
    if (ms !== undefined) setTimeout(resolve, ms);
    signal?.addEventListener("abort", () => resolve());
  });
}

async function noteChange(family: string): Promise<void> {
  changed.add(family);
  if (refreshing) return;
  refreshing = true;
  await pause(30); // One act makes several events.
  while (changed.size > 0) {
    const families = new Set(changed);
    changed.clear();
    await Promise.all([refreshFamilies(families), pause(refreshGapMs)]);
  }
  refreshing = false;
}

async function follow(signal: AbortSignal, onReady: () => void): Promise<void> {
  for await (const event of client(EventService).watchEvents({}, { signal })) {
    if (event.type === "ready") {
      onReady();
      continue;
    }
    const family = event.type.slice(0, event.type.indexOf("."));
    void noteChange(family);
    if (earlyFamilies.includes(family)) for (const ms of readAgainMs) setTimeout(() => void noteChange(family), ms);
  }
}

/** Drops the stream or the wait, and connects anew. */
export function reconnect(): void {
  interrupt();
}

/**
 * Follows the tenant's events until `stop` is aborted. Whatever was missed is made up for by reading all again.
 * A hidden tab lets go of its stream, since plain HTTP gives all of a browser's tabs six connections.
 */
export async function watch(stop: AbortSignal): Promise<void> {
  document.addEventListener("visibilitychange", reconnect, { signal: stop });
  addEventListener("online", reconnect, { signal: stop });
  addEventListener("offline", reconnect, { signal: stop });
  stop.addEventListener("abort", reconnect);
  let retryMs = firstRetryMs;
  while (!stop.aborted) {
    const attempt = new AbortController();
    interrupt = () => attempt.abort();
    if (document.hidden) {
      await pause(undefined, attempt.signal);
      continue;
    }
    try {
      await follow(attempt.signal, () => {
        retryMs = firstRetryMs;
        lost.set(false);
        void refreshAll();
      });
    } catch (error) {
      if (codeOf(error) === Code.Unauthenticated) checkIdentity();
    }
    if (attempt.signal.aborted) continue;
    lost.set(true);
    await pause(retryMs * (0.5 + Math.random()), attempt.signal);
    retryMs = Math.min(2 * retryMs, longestRetryMs);
  }
}

/** Whether the event stream is down, so that what is shown may be out of date. */
export function useConnectionLost(): boolean {
  return useStore(lost);
}
