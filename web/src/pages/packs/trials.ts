import { type CallResult, PackService } from "@gen/tools/v1/pack_pb";

import { call, createStore, useStore } from "@/api";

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
const trials = createStore<ReadonlyMap<string, Trial>>(new Map());

const trialOf = (pack: string): Trial => trials.get().get(pack) ?? untried;

export function useTrial(pack: string): Trial {
  return useStore(trials).get(pack) ?? untried;
}

export function amend(pack: string, change: Partial<Trial>): void {
  trials.set(new Map(trials.get()).set(pack, { ...trialOf(pack), ...change }));
}

async function send(pack: string, argumentsJson: string, task: string, seconds: bigint): Promise<void> {
  if (trialOf(pack).running) return;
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
  const { sent, result } = trialOf(pack);
  if (sent !== undefined && result) void send(pack, sent, result.taskId, 20n);
}
