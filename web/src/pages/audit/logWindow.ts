import type { Entry } from "@gen/v1/audit_pb";

export const pageSize = 100;
/** How many entries a timeline holds, however long its log is. */
export const mostHeld = 600;

export type Side = "older" | "newer";
/** Where a list goes on: at a number, at a token, or with neither at the log's own end. */
export type Cursor = { start?: bigint; pageToken?: string };
export type Place = "start" | "end" | bigint;

export interface Source {
  page(side: Side, cursor: Cursor, signal: AbortSignal): Promise<{ items: Entry[]; nextPageToken: string }>;
  size(signal: AbortSignal): Promise<bigint>;
}

export interface Held {
  /** An unbroken stretch of what the filter finds, oldest first. */
  entries: Entry[];
  /** Unset where the entries reach that end of the log. */
  older?: Cursor;
  newer?: Cursor;
  /** Where it was last opened. It is a new object each time, and unset until the first entries are there. */
  opened?: { at: Place; logSize: bigint };
  /** Whether the latest change brought new entries to a reader who keeps up with them. */
  followed?: boolean;
  busy?: Side | "opening";
  failure?: { error: unknown; retry: () => void };
}

/** A window that slides over a filtered log. What it gains on one side it drops on the other. */
export class LogWindow {
  private held: Held = { entries: [], busy: "opening" };
  private readonly listeners = new Set<() => void>();
  private work = new AbortController();

  constructor(private readonly source: Source) {}

  readonly snapshot = (): Held => this.held;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  /** Replaces the entries with those around a place. */
  open(at: Place): void {
    void this.run("opening", () => this.open(at), async (signal) => {
      const logSize = await this.source.size(signal);
      const nothing = { items: [], next: undefined };
      const [before, after] = await Promise.all([
        at === "start" || at === 0n ? nothing : this.read("older", at === "end" ? {} : { start: at - 1n }, signal),
        at === "end" ? nothing : this.read("newer", at === "start" ? {} : { start: at }, signal),
      ]);
      return () => ({ entries: [...before.items, ...after.items], older: before.next, newer: after.next, opened: { at, logSize } });
    });
  }

  /** Adds a page on one side, unless there is none or other work is going on. */
  extend(side: Side): void {
    const cursor = this.held[side];
    if (!cursor || this.held.busy || this.held.failure) return;
    const retry = (): void => {
      this.set({ failure: undefined });
      this.extend(side);
    };
    void this.run(side, retry, async (signal) => {
      const { items, next } = await this.read(side, cursor, signal);
      return () => (this.held[side] === cursor ? joined({ ...this.held, [side]: next }, side, items) : {});
    });
  }

  /** The number from which new entries are to be followed. */
  tail(): bigint {
    const next = (this.held.entries.at(-1)?.number ?? -1n) + 1n;
    const listed = this.held.opened?.logSize ?? 0n;
    return next > listed ? next : listed;
  }

  /** Takes entries that were followed. Unless the reader keeps up with them, a full window keeps what is being read. */
  append(followed: Entry[], keepingUp: boolean): void {
    const tail = this.tail();
    const fresh = followed.filter((entry) => entry.number >= tail);
    if (this.held.newer || this.held.busy === "opening" || fresh.length === 0) return;
    if (keepingUp && fresh.length > mostHeld / 2) this.open("end");
    else if (keepingUp || this.held.entries.length + fresh.length <= mostHeld) this.set({ ...joined(this.held, "newer", fresh), followed: keepingUp });
    else this.set({ newer: { start: tail } });
  }

  close(): void {
    this.work.abort();
  }

  private async read(side: Side, cursor: Cursor, signal: AbortSignal): Promise<{ items: Entry[]; next?: Cursor }> {
    const { items, nextPageToken } = await this.source.page(side, cursor, signal);
    return { items: side === "older" ? [...items].reverse() : items, next: nextPageToken ? { pageToken: nextPageToken } : undefined };
  }

  /** Does one piece of work in place of any other. Its result is applied to what is held when it ends. */
  private async run(busy: Held["busy"], retry: () => void, work: (signal: AbortSignal) => Promise<() => Partial<Held>>): Promise<void> {
    this.work.abort();
    const { signal } = (this.work = new AbortController());
    this.set({ busy, failure: undefined });
    try {
      const change = await work(signal);
      if (!signal.aborted) this.set({ ...change(), busy: undefined, followed: false });
    } catch (error) {
      if (!signal.aborted) this.set({ busy: undefined, failure: { error, retry } });
    }
  }

  private set(change: Partial<Held>): void {
    this.held = { ...this.held, ...change };
    for (const listener of this.listeners) listener();
  }
}

function joined(held: Held, side: Side, items: Entry[]): Held {
  const all = side === "older" ? [...items, ...held.entries] : [...held.entries, ...items];
  const firstLost = side === "older" ? all.at(mostHeld) : all.at(-mostHeld - 1);
  if (!firstLost) return { ...held, entries: all };
  return side === "older"
    ? { ...held, entries: all.slice(0, mostHeld), newer: { start: firstLost.number } }
    : { ...held, entries: all.slice(-mostHeld), older: { start: firstLost.number } };
}
