import { FileService } from "@gen/v1/file_pb";

import { createStore, refreshService, useStore } from "@/api";
import { warnOfLeaving } from "@/ui";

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

const transfers = createStore<Transfer[]>([]);
let made = 0;
let stopWarning: (() => void) | undefined;
/** They go one at a time, since plain HTTP gives a browser six connections. */
let turn = Promise.resolve();

function show(now: Transfer[]): void {
  stopWarning?.();
  stopWarning = now.some(({ state }) => state === "going") ? warnOfLeaving() : undefined;
  transfers.set(now);
}

export function transfer(what: Pick<Transfer, "sandboxId" | "way" | "name" | "size">, move: Move): void {
  const id = ++made;
  const cancel = new AbortController();
  const update = (change: Partial<Transfer>): void => show(transfers.get().map((each) => (each.id === id ? { ...each, ...change } : each)));
  const dismiss = (): void => {
    cancel.abort();
    show(transfers.get().filter((each) => each.id !== id));
  };
  let toldAt = 0;
  const progress = (moved: number): void => {
    if (performance.now() - toldAt < progressGapMs) return;
    toldAt = performance.now();
    update({ moved });
  };
  show([...transfers.get(), { ...what, id, moved: 0, state: "going", dismiss }]);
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

export function useTransfers(sandboxId: string): Transfer[] {
  return useStore(transfers).filter((each) => each.sandboxId === sandboxId);
}
