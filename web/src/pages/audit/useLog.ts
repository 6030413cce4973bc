import { AuditService, type Entry } from "@gen/v1/audit_pb";
import { useEffect, useEffectEvent, useMemo, useState, useSyncExternalStore } from "react";

import { call, client, useConnectionLost } from "@/api";

import type { Filter } from "./filter";
import { type Held, LogWindow, pageSize, type Place } from "./logWindow";

/** Followed entries are shown together, so that a burst of them is one render. */
const gatherMs = 100;
const retryMs = 2000;

/** `away` is while the window does not reach the end of the log, or the filter has an end. */
export type Tail = "live" | "lost" | "away";

export interface Log extends Held {
  window: LogWindow;
  tail: Tail;
}

/** The entries that a filter finds, from around a place. It follows new ones while it holds the latest. */
export function useLog({ request }: Filter, firstPlace: Place, keepingUp: () => boolean): Log {
  const window = useMemo(
    () =>
      new LogWindow({
        page: (side, cursor, signal) => call(AuditService.method.listEntries, { ...request, ...cursor, pageSize, newestFirst: side === "older" }, { signal }),
        size: async (signal) => (await call(AuditService.method.getCheckpoint, {}, { signal })).size,
      }),
    [request],
  );
  const held = useSyncExternalStore(window.subscribe, window.snapshot);
  const open = useEffectEvent(() => window.open(firstPlace));
  useEffect(() => {
    open();
    return () => window.close();
  }, [window]);

  const [failing, setFailing] = useState(false);
  const disconnected = useConnectionLost();
  const visible = useSyncExternalStore(onVisibility, () => !document.hidden);
  const atEnd = held.opened !== undefined && !held.newer && !request.until;
  const following = atEnd && visible && !disconnected && held.busy !== "opening";
  const take = useEffectEvent((entries: Entry[]) => window.append(entries, keepingUp()));
  useEffect(() => {
    if (!following) return undefined;
    const stop = new AbortController();
    void follow(request, window, stop.signal, take, setFailing);
    return () => stop.abort();
  }, [following, request, window]);

  return { ...held, window, tail: !atEnd ? "away" : failing || disconnected ? "lost" : "live" };
}

function onVisibility(listener: () => void): () => void {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

async function follow(request: Filter["request"], window: LogWindow, signal: AbortSignal, take: (entries: Entry[]) => void, setFailing: (failing: boolean) => void): Promise<void> {
  const { since } = request;
  let gathered: Entry[] = [];
  const flush = (): void => {
    if (!signal.aborted) take(gathered);
    gathered = [];
  };
  while (!signal.aborted) {
    try {
      // A stream says nothing until it has an entry, so only a call can tell that the log answers.
      await call(AuditService.method.getAuditKey, {}, { signal });
      setFailing(false);
      for await (const entry of client(AuditService).followEntries({ ...request, from: window.tail() }, { signal })) {
        if (since && (entry.time?.seconds ?? 0n) < since.seconds) continue;
        if (gathered.push(entry) === 1) setTimeout(flush, gatherMs);
      }
    } catch {
      if (!signal.aborted) setFailing(true);
    }
    await new Promise((resolve) => setTimeout(resolve, retryMs));
  }
}
