import type { MessageInitShape } from "@bufbuild/protobuf";

import type { Content } from "./content.js";
import { InvalidArgumentError } from "./errors.js";
import type { CreateRunRequestSchema, Run as RunInfo } from "./gen/glovebox/v1/run_pb.js";
import { type CallOptions, type CreateOptions, defined, duration, type User, type WaitingOptions } from "./options.js";

/** A string runs in `/bin/sh`. An array is a program and its arguments, and no shell is involved. */
export type Command = string | readonly string[];

/** A command's result. It holds the first 4 MiB of each stream, and sets `truncated` if there was more. */
export interface Run extends Omit<RunInfo, "$typeName" | "$unknown" | "stdoutRaw" | "stderrRaw"> {
  /** Whether it exited with 0. */
  ok: boolean;
  stdoutBytes: Uint8Array;
  stderrBytes: Uint8Array;
}

/** A piece of a command's output. */
export interface Output {
  stream: "stdout" | "stderr";
  data: Uint8Array;
  /** The characters that `data` completes. One that is split between two pieces comes whole with the second. */
  text: string;
}

export interface StreamOptions extends CallOptions {
  /** Copied to the command, whose input is then closed. */
  stdin?: Content;
  /** These get all the output as it is written. A promise that they return is awaited, which slows the command. */
  onStdout?: (text: string) => unknown;
  onStderr?: (text: string) => unknown;
  /** Throws a `CommandError` unless the command exits with 0. */
  check?: boolean;
}

export interface CommandOptions extends StreamOptions, CreateOptions {
  /** Adds to the sandbox's variables, and wins over them. */
  env?: Record<string, string>;
  cwd?: string;
  user?: User;
  /** Default: the rest of a live sandbox's life, and 60 seconds in a sandbox of its own. */
  timeoutMs?: number;
  /** Runs the command on a terminal of this size. All its output is then `stdout`. */
  terminal?: { rows: number; columns: number };
  /** Your own name for the run. */
  tag?: string;
}

export interface StartOptions extends CommandOptions {
  /** Keeps standard input open for `Process.write`. Default: only on a terminal. */
  openStdin?: boolean;
  /** Drops the oldest unread output. Without it the command waits once 4 MiB of a stream are unread. */
  dropOutput?: boolean;
}

export interface AttachOptions extends StreamOptions, WaitingOptions {
  /** The first bytes wanted. Default: the earliest that are kept. */
  stdoutOffset?: number | bigint;
  stderrOffset?: number | bigint;
}

/** @internal */
export type RunRequest = Omit<MessageInitShape<typeof CreateRunRequestSchema>, "$typeName">;

/** @internal */
export function commandFields(command: Command, options: CommandOptions): RunRequest {
  if (typeof command !== "string" && !(Array.isArray(command) && command.every((word) => typeof word === "string"))) {
    throw new InvalidArgumentError("a command must be a string, or an array of strings");
  }
  const { cwd, user, terminal, tag } = options;
  return {
    ...{ cwd, user, terminal, tag },
    env: defined(options.env),
    command: typeof command === "string" ? ["/bin/sh", "-c", command] : [...command],
    timeout: duration(options.timeoutMs),
    openStdin: options.stdin !== undefined,
  };
}
