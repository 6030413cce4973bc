import { sleep, undo, unlessAborted, withGrace } from "./abort.js";
import { type Cell, type CellOptions, type Language, RunningCell } from "./cells.js";
import { type Client, defaultClient } from "./client.js";
import { type Command, commandFields, type CommandOptions, type Run, type RunRequest, type StartOptions } from "./command.js";
import type { Connection } from "./connection.js";
import type { Content } from "./content.js";
import { AbortedError, DeniedError } from "./errors.js";
import { Files } from "./files.js";
import type { FileInfo } from "./gen/glovebox/v1/file_pb.js";
import type { Sample } from "./gen/glovebox/v1/metric_pb.js";
import type { Preview } from "./gen/glovebox/v1/port_pb.js";
import type { Run as RunInfo } from "./gen/glovebox/v1/run_pb.js";
import type { Sandbox as SandboxInfo } from "./gen/glovebox/v1/sandbox_pb.js";
import type { Snapshot } from "./gen/glovebox/v1/snapshot_pb.js";
import { Kernels } from "./kernels.js";
import {
  type CallOptions,
  type CreateOptions,
  defined,
  duration,
  type InputOptions,
  machineFields,
  type SandboxOptions,
  type User,
  type WaitingOptions,
} from "./options.js";
import { Process } from "./process.js";
import { longPollMs, pollPauseMs } from "./retry.js";
import { upload } from "./upload.js";

export interface ForkOptions extends CreateOptions, WaitingOptions {
  /** The task that the copy joins. Default: the sandbox's own. */
  taskId?: string;
  /** How long it lives. Default 5 minutes. */
  ttlMs?: number;
}

/** A handle on one sandbox. At the end of an `await using` block, one that was created or forked there is killed. */
export class Sandbox implements AsyncDisposable {
  readonly id: string;
  readonly taskId: string;
  readonly files: Files;
  readonly kernels: Kernels;
  readonly #connection: Connection;
  readonly #owned: boolean;
  readonly #user: User | undefined;

  /** @internal */
  constructor(connection: Connection, info: { id: string; taskId: string }, owned: boolean, user?: User) {
    this.id = info.id;
    this.taskId = info.taskId;
    this.files = new Files(connection, info.id, user);
    this.kernels = new Kernels(connection, info.id);
    this.#connection = connection;
    this.#owned = owned;
    this.#user = user;
  }

  /** Returns once the sandbox can run a command. If it needs an approval that is not given, the error is a `DeniedError`. */
  static async create(options: SandboxOptions & { client?: Client } = {}): Promise<Sandbox> {
    return (options.client ?? defaultClient()).sandboxes.create(options);
  }

  /** Returns a handle on an existing sandbox. */
  static async connect(id: string, options: CallOptions & { client?: Client } = {}): Promise<Sandbox> {
    return (options.client ?? defaultClient()).sandboxes.connect(id, options);
  }

  /** Runs a command and waits for it. A command that fails is not an error: read `ok`, `exitCode` and `ending`. */
  async run(command: Command, options: CommandOptions = {}): Promise<Run> {
    return Process.run(this.#connection, this.#request(command, options), options);
  }

  /** Returns once a command has started. It goes on in the background, whether or not anybody reads. */
  async start(command: Command, options: StartOptions = {}): Promise<Process> {
    return Process.start(this.#connection, this.#request(command, options), options);
  }

  /** Yields its runs without their output, newest first. */
  runs(options: CallOptions & { state?: "running" | "finished" } = {}): AsyncGenerator<RunInfo, void, undefined> {
    return this.#connection.pages(this.#connection.api.runs.listRuns, { sandboxId: this.id, state: options.state }, options);
  }

  /** Runs code in a language's default kernel, which keeps its state from cell to cell. Default `python`. */
  async runCell(code: string, options: CellOptions & { language?: Language } = {}): Promise<Cell> {
    return (await this.startCell(code, options)).wait();
  }

  startCell(code: string, options: CellOptions & { language?: Language } = {}): Promise<RunningCell> {
    return RunningCell.start(this.#connection, { sandboxId: this.id, code, language: options.language }, options);
  }

  /** Places content, read-only, at /inputs/NAME. */
  addInput(name: string, content: Content, options: InputOptions & CallOptions = {}): Promise<FileInfo> {
    const opening = { header: { sandboxId: this.id, path: name }, label: options.label, redact: options.redact };
    return upload(this.#connection, this.#connection.api.files.addInput, opening, content, options);
  }

  /** Returns a handle whose commands and file calls act as that user. */
  asUser(user: User): Sandbox {
    return new Sandbox(this.#connection, this, false, user);
  }

  info(options: CallOptions = {}): Promise<SandboxInfo> {
    return this.#connection.call(this.#connection.api.sandboxes.getSandbox, { id: this.id }, options);
  }

  /** Makes it live at least so long from now; with `exact`, no longer either. */
  async extend(ttlMs: number, options: CallOptions & { exact?: boolean } = {}): Promise<SandboxInfo> {
    return this.#connection.call(this.#connection.api.sandboxes.extendSandbox, { id: this.id, ttl: duration(ttlMs), exact: options.exact }, options);
  }

  /** Returns once the sandbox and its clocks stand still. */
  pause(options: CallOptions = {}): Promise<SandboxInfo> {
    return this.#connection.call(this.#connection.api.sandboxes.pauseSandbox, { id: this.id }, options);
  }

  resume(options: CallOptions = {}): Promise<SandboxInfo> {
    return this.#connection.call(this.#connection.api.sandboxes.resumeSandbox, { id: this.id }, options);
  }

  /** Returns a copy of the sandbox as it is now. */
  async fork(options: ForkOptions = {}): Promise<Sandbox> {
    const [copy] = await this.forkMany(1, options);
    return copy as Sandbox;
  }

  /** Returns copies of the sandbox as it is at one moment: all of them, or none. */
  async forkMany(count: number, options: ForkOptions = {}): Promise<Sandbox[]> {
    if (count === 0) return [];
    const connection = this.#connection;
    const request = { id: this.id, count, taskId: options.taskId, ttl: duration(options.ttlMs) };
    const { items } = await withGrace(options.signal, (signal) => connection.create(connection.api.sandboxes.forkSandbox, request, { ...options, signal }));
    return awaitStart(connection, items, options);
  }

  /** Stores its state, for the option `snapshotId`. The sandbox goes on. */
  async snapshot(options: CreateOptions & { name?: string; ttlMs?: number } = {}): Promise<Snapshot> {
    const request = { sandboxId: this.id, name: options.name, ttl: duration(options.ttlMs) };
    return this.#connection.create(this.#connection.api.snapshots.createSnapshot, request, options);
  }

  /** Makes a private URL to a port, which works for an hour unless told otherwise. */
  async preview(port: number, options: CreateOptions & { ttlMs?: number } = {}): Promise<Preview> {
    return this.#connection.create(this.#connection.api.ports.createPreview, { sandboxId: this.id, port, ttl: duration(options.ttlMs) }, options);
  }

  /** Yields its previews, without their tokens. */
  previews(options: CallOptions = {}): AsyncGenerator<Preview, void, undefined> {
    return this.#connection.pages(this.#connection.api.ports.listPreviews, { sandboxId: this.id }, options);
  }

  /** Returns the TCP ports on which it listens. */
  async ports(options: CallOptions = {}): Promise<number[]> {
    return (await this.#connection.call(this.#connection.api.ports.listPorts, { sandboxId: this.id }, options)).items;
  }

  /** Returns its recent use of CPU, memory and disk, oldest first. */
  async samples(options: CallOptions = {}): Promise<Sample[]> {
    return (await this.#connection.call(this.#connection.api.metrics.listSamples, { sandboxId: this.id }, options)).items;
  }

  /** Ends the sandbox and its runs. Killing an ended sandbox changes nothing. */
  kill(options: CallOptions = {}): Promise<SandboxInfo> {
    return this.#connection.call(this.#connection.api.sandboxes.killSandbox, { id: this.id }, options);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#owned) await this.kill();
  }

  #request(command: Command, options: CommandOptions): RunRequest {
    return { ...commandFields(command, options), sandboxId: this.id, user: options.user ?? this.#user };
  }
}

export interface SandboxFilter extends CallOptions {
  /** Default `live`. */
  state?: "live" | "ended" | "all";
  taskId?: string;
  /** Only those whose metadata has each of these. */
  metadata?: Record<string, string>;
}

export class Sandboxes {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** As `Sandbox.create`. */
  async create(options: SandboxOptions = {}): Promise<Sandbox> {
    const connection = this.#connection;
    const { onExpiry, snapshotId, cwd } = options;
    const times = { ttl: duration(options.ttlMs), idlePause: duration(options.idlePauseMs) };
    const request = { ...machineFields(options), ...times, onExpiry, snapshotId, cwd, metadata: defined(options.metadata) };
    const info = await withGrace(options.signal, (signal) => connection.create(connection.api.sandboxes.createSandbox, request, { ...options, signal }));
    const [sandbox] = await awaitStart(connection, [info], options);
    return sandbox as Sandbox;
  }

  /** As `Sandbox.connect`. */
  async connect(id: string, options: CallOptions = {}): Promise<Sandbox> {
    return new Sandbox(this.#connection, await this.#connection.call(this.#connection.api.sandboxes.getSandbox, { id }, options), false);
  }

  /** Yields sandboxes, newest first. */
  list(filter: SandboxFilter = {}): AsyncGenerator<SandboxInfo, void, undefined> {
    const metadata = Object.entries(filter.metadata ?? {}).map(([name, value]) => `${name}=${value}`);
    return this.#connection.pages(this.#connection.api.sandboxes.listSandboxes, { state: filter.state, taskId: filter.taskId, metadata }, filter);
  }
}

/** Follows new sandboxes through the gate. If one does not start, all are killed, so that a later approval starts nothing. */
async function awaitStart(connection: Connection, made: SandboxInfo[], options: WaitingOptions & CallOptions): Promise<Sandbox[]> {
  const { signal, onWaiting } = options;
  const sandboxes = made.map((info) => new Sandbox(connection, info, true));
  try {
    signal?.throwIfAborted();
    for (let info of made) {
      // A repeated create returns the sandbox as it is now, which may be denied already.
      if (info.state !== "waiting" && info.state !== "denied") continue;
      if (info.state === "waiting") await unlessAborted(onWaiting?.(info.approvalId), signal);
      for (let pauseMs = 0; info.state === "waiting" || info.state === "starting"; pauseMs = pollPauseMs) {
        await sleep(pauseMs, signal);
        info = await connection.call(connection.api.sandboxes.getSandbox, { id: info.id, wait: duration(longPollMs) }, options);
      }
      if (info.state === "denied") throw new DeniedError(info);
      if (info.state === "ended") throw new AbortedError(`${info.id} did not start: ${info.message || info.ending}`);
    }
    return sandboxes;
  } catch (error) {
    await Promise.all(sandboxes.map((sandbox) => undo((bounded) => sandbox.kill(bounded))));
    throw error;
  }
}
