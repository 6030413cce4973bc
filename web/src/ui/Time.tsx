import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import { type ReactNode, useSyncExternalStore } from "react";

import { duration } from "./format";

const listeners = new Set<() => void>();
let timer: number | undefined;

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  timer ??= setInterval(() => listeners.forEach((each) => each()), 1000);
  return () => listeners.delete(listener);
}

/** The time in milliseconds, which changes once a second. */
export function useNow(): number {
  return useSyncExternalStore(subscribe, () => Math.floor(Date.now() / 1000) * 1000);
}

const full = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const day = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

function ago(date: Date): string {
  const minutes = Math.floor((Date.now() - date.getTime()) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)}h ago`;
  return minutes < 14 * 24 * 60 ? `${Math.floor(minutes / (24 * 60))}d ago` : day.format(date);
}

function left(date: Date): string {
  const seconds = Math.ceil(date.getTime() / 1000) - Math.floor(Date.now() / 1000);
  return seconds > 60 ? duration(seconds * 1000) : `${Math.max(0, seconds)}s`;
}

const wordings = { ago, left, clock: clock.format, date: dated.format };

/** A moment: how long `ago`, how long is `left` until it, its `clock` time, or its `date` and time. */
export function Time({ at, as = "ago" }: { at: Timestamp | undefined; as?: keyof typeof wordings }): ReactNode {
  const date = at && timestampDate(at);
  const words = useSyncExternalStore(subscribe, () => date && wordings[as](date));
  return (
    date && (
      <time dateTime={date.toISOString()} title={full.format(date)} className="numeric nowrap">
        {words}
      </time>
    )
  );
}
