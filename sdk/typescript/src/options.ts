import type { MessageInitShape } from "@bufbuild/protobuf";
import { type Duration, durationFromMs } from "@bufbuild/protobuf/wkt";

import { toBytes } from "./content.js";
import { InvalidArgumentError } from "./errors.js";
import type { CreateSandboxRequestSchema } from "./gen/glovebox/v1/sandbox_pb.js";

export interface CallOptions {
  /** Ends the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface CreateOptions extends CallOptions {
  /** Lets another process repeat the call without a second effect. Default: a random one. */
  idempotencyKey?: string;
}

export interface WaitingOptions {
  /** Called once if an approval is needed first. It may decide that approval itself. If it throws, what waits is withdrawn. */
  onWaiting?: (approvalId: string) => unknown;
}

/** YAML or JSON text, or the same as an object, with the keys of a policy file. */
export type Policy = string | object;

export type User = "user" | "root";

export interface InputOptions {
  /** Such as `confidential`. It stays on the task for life, which from then on reaches only rules that accept it. */
  label?: string;
  /** Replaces personal data and keys with placeholders. Only text can be redacted. */
  redact?: boolean;
}

/** A file that a sandbox finds at /inputs/NAME: given here, or stored before. */
export type Input = InputOptions & ({ name: string; content: string | Uint8Array } | { inputId: string; name?: string });

/** What every new sandbox takes, also that of a single command. */
export interface MachineOptions extends WaitingOptions {
  /** Sets the least isolation. */
  trust?: "read-only" | "api" | "code" | "untrusted" | "strict";
  isolation?: "process" | "gvisor" | "microvm";
  /** The root file system. Default `base`. */
  template?: string;
  /** Without a policy there is no network. */
  policy?: Policy;
  /** A stored policy, in place of `policy`. */
  policyName?: string;
  /** A task to join. */
  taskId?: string;
  /** CPU time per second. Default 1. */
  cpus?: number;
  /** Default 512, half of which files may use. */
  memoryMib?: number;
  /** A scratch disk for files, outside the memory limit. */
  diskMib?: number;
  /** Counts threads too. Default 512. */
  maxProcesses?: number;
  env?: Record<string, string>;
  /** These travel inside the request. Use `Sandbox.addInput` for large ones. */
  inputs?: readonly Input[];
  /** Volumes to place under /volumes. */
  volumes?: readonly (string | { name: string; readOnly?: boolean })[];
}

export interface SandboxOptions extends MachineOptions, CreateOptions {
  /** How long the sandbox lives. Default 5 minutes. */
  ttlMs?: number;
  /** Pauses it after so long without a running command or a call. The next call wakes it. */
  idlePauseMs?: number;
  /** What happens when its time is over. Default `end`. */
  onExpiry?: "end" | "pause";
  /** A snapshot to start from, which settles the trust, the isolation, the template and the sizes. */
  snapshotId?: string;
  /** Your own notes, which lists can filter by. */
  metadata?: Record<string, string>;
  /** The working folder of its commands and kernels. Default /workspace. */
  cwd?: string;
}

/** @internal */
export function duration(ms: number | undefined): Duration | undefined {
  if (ms === undefined) return undefined;
  if (!Number.isFinite(ms)) throw new InvalidArgumentError(`a time must be a finite number of milliseconds, not ${ms}`);
  return durationFromMs(Math.ceil(ms));
}

/** @internal Leaves out what is unset, such as a missing `process.env.TOKEN`, which would arrive as the text "undefined". */
export function defined(values: Record<string, string> | undefined): Record<string, string> | undefined {
  return values && Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined && value !== null));
}

/** @internal */
export function policyText(policy: Policy | undefined): string | undefined {
  return policy && typeof policy === "object" ? JSON.stringify(policy, null, 1) : policy;
}

type MachineFields = Omit<MessageInitShape<typeof CreateSandboxRequestSchema>, "$typeName">;

/** @internal */
export function machineFields(options: MachineOptions): MachineFields {
  const { trust, isolation, template, policyName, taskId, cpus, memoryMib, diskMib, maxProcesses } = options;
  return {
    ...{ trust, isolation, template, policyName, taskId, cpus, memoryMib, diskMib, maxProcesses },
    env: defined(options.env),
    policy: policyText(options.policy),
    inputs: options.inputs?.map((input) => ("content" in input ? { ...input, content: toBytes(input.content) } : input)),
    volumes: options.volumes?.map((volume) => (typeof volume === "string" ? { name: volume } : volume)),
  };
}
