import { FileService } from "@gen/v1/file_pb";
import { useSyncExternalStore } from "react";

import { refreshService } from "@/api";

/** An upload or a download. It goes on while other pages of the console are open. */
export interface Transfer {
  id: number;
  sandboxId: string;
  way: "upload" | "download";
  name: string;
  /** In bytes. A folder's size is not known beforehand. */
  moved: number;
  size: number | undefined;
  state: "going" | "done" | "failed";
  error?: unknown;
  /** Cancels it, if it is going, and takes it off the list. */
  dismiss: () => void;
}

export type Move = (signal: AbortSignal, progress: (moved: number) => void) => Promise<void>;

const doneShownMs = 5000;
const progressGapMs = 100;

let transfers: Transfer[] = [];
let made = 0;
/** They go one at a time, since plain HTTP gives a browser six connections. */
let turn = Promise.resolve();
const listeners = new Set<() => void>();

function warn(event: Event): void {
  event.preventDefault();
}

function show(now: Transfer[]): void {
  transfers = now;
  if (now.some(({ state }) => state === "going")) addEventListener("beforeunload", warn);
  else removeEventListener("beforeunload", warn);
  for (const listener of listeners) listener();
}

export function transfer(what: Pick<Transfer, "sandboxId" | "way" | "name" | "size">, move: Move): void {
  const id = ++made;
  const cancel = new AbortController();
  const update = (change: Partial<Transfer>): void => show(transfers.map((each) => (each.id === id ? { ...each, ...change } : each)));
  const dismiss = (): void => {
    cancel.abort();
    show(transfers.filter((each) => each.id !== id));
  };
  let toldAt = 0;
  const progress = (moved: number): void => {
    if (performance.now() - toldAt < progressGapMs) return;
    toldAt = performance.now();
    update({ moved });
  };
  show([...transfers, { ...what, id, moved: 0, state: "going", dismiss }]);
  turn = turn.then(async () => {
    try {
      cancel.signal.throwIfAborted();
      await move(cancel.signal, progress);
      update({ state: "done" });
      setTimeout(dismiss, doneShownMs);
    } catch (error) {
      update({ state: "failed", error });
    }
    if (what.way === "upload") void refreshService(FileService.name);
  });
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useTransfers(sandboxId: string): Transfer[] {
  return useSyncExternalStore(subscribe, () => transfers).filter((each) => each.sandboxId === sandboxId);
}
