import { type CallResult, PackService } from "@gen/tools/v1/pack_pb";
import { useSyncExternalStore } from "react";

import { call } from "@/api";

import type { Draft } from "./draft";

/** What somebody has typed for a pack, and their last call of it. */
export interface Trial {
  draft: Draft;
  task: string;
  /** The arguments of the last call. */
  sent?: string;
  /** Set while a call is under way. */
  running?: AbortController;
  result?: CallResult;
  error?: unknown;
}

const untried: Trial = { draft: new Map(), task: "" };

// These outlive the page, so that a visit to a call's approval loses neither the call nor the form.
const trials = new Map<string, Trial>();
const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useTrial(pack: string): Trial {
  return useSyncExternalStore(subscribe, () => trials.get(pack) ?? untried);
}

export function amend(pack: string, change: Partial<Trial>): void {
  trials.set(pack, { ...(trials.get(pack) ?? untried), ...change });
  for (const listener of listeners) listener();
}

async function send(pack: string, argumentsJson: string, task: string, seconds: bigint): Promise<void> {
  if (trials.get(pack)?.running) return;
  const running = new AbortController();
  amend(pack, { sent: argumentsJson, running, result: undefined, error: undefined });
  try {
    const result = await call(PackService.method.callPack, { name: pack, argumentsJson, task, wait: { seconds } }, { signal: running.signal });
    amend(pack, { running: undefined, result });
  } catch (error) {
    amend(pack, { running: undefined, error });
  }
}

/** Makes a call. It does not wait at the gate, so that its approval is known at once. */
export function begin(pack: string, argumentsJson: string, task: string): void {
  void send(pack, argumentsJson, task, 0n);
}

/** Repeats the call that the gate held, as it was sent and in its task, which makes it once it is approved. */
export function repeat(pack: string): void {
  const { sent, result } = trials.get(pack) ?? untried;
  if (sent !== undefined && result) void send(pack, sent, result.taskId, 20n);
}
