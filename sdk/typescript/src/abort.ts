/** How long an aborted create still waits for its reply, without which it cannot be undone. */
const graceMs = 2000;
/** Bounds the attempt to kill what is given up. */
const undoMs = 5000;

const listeners = new WeakMap<AbortSignal, Set<(reason: unknown) => void>>();

/**
 * Calls listener when signal aborts, or at once if it has, and returns a function that forgets it.
 * All share one event listener, since Node warns of a signal that has more than ten.
 */
export function onAbort(signal: AbortSignal | undefined, listener: (reason: unknown) => void): () => void {
  if (signal?.aborted) listener(signal.reason);
  if (!signal || signal.aborted) return () => undefined;
  const all = listeners.get(signal) ?? new Set();
  if (!listeners.has(signal)) {
    listeners.set(signal, all);
    signal.addEventListener("abort", () => all.forEach((each) => each(signal.reason)), { once: true });
  }
  all.add(listener);
  return () => all.delete(listener);
}

/** Rejects with the signal's reason if it aborts first. The work goes on. */
export function unlessAborted<T>(work: T | Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const forget = onAbort(signal, reject);
    Promise.resolve(work).then(resolve, reject).finally(forget);
  });
}

export async function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  try {
    await unlessAborted(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal);
  } finally {
    clearTimeout(timer);
  }
}

/** Runs a create under a signal that aborts a little later than the caller's. The caller undoes a result that came too late. */
export async function withGrace<T>(signal: AbortSignal | undefined, create: (signal?: AbortSignal) => Promise<T>): Promise<T> {
  if (!signal) return create();
  signal.throwIfAborted();
  const later = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const forget = onAbort(signal, (reason) => (timer = setTimeout(() => later.abort(reason), graceMs)));
  try {
    return await create(later.signal);
  } catch (error) {
    signal.throwIfAborted();
    throw error;
  } finally {
    forget();
    clearTimeout(timer);
  }
}

/** Tries for a short while to end what was given up. If that fails, its own time limit ends it. */
export async function undo(end: (options: { signal: AbortSignal }) => Promise<unknown>): Promise<void> {
  await end({ signal: AbortSignal.timeout(undoMs) }).catch(() => undefined);
}
