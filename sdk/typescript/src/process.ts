import { toJson } from "@bufbuild/protobuf";

import { onAbort, undo, unlessAborted, withGrace } from "./abort.js";
import type { AttachOptions, CommandOptions, Output, Run, RunRequest, StartOptions } from "./command.js";
import { type Connection, keyed, type Stream } from "./connection.js";
import { adopt, type Content, release } from "./content.js";
import { AbortedError, CommandError, DeniedError, FailedPreconditionError } from "./errors.js";
import { Feed } from "./feed.js";
import { type RunEvent, type Run as RunInfo, RunSchema } from "./gen/glovebox/v1/run_pb.js";
import type { CallOptions, WaitingOptions } from "./options.js";
import { OutputTrack } from "./output.js";
import { Resuming } from "./resume.js";
import { Stdin } from "./stdin.js";

type SignalName = "HUP" | "INT" | "QUIT" | "KILL" | "USR1" | "USR2" | "TERM" | "CONT" | "STOP" | "TSTP";
export type Signal = SignalName | `SIG${SignalName}`;

/**
 * Follows one run. Loop over it for the output, or `wait` for the result.
 *
 * A run that it started is killed if its signal aborts, if its `stdin` or a callback fails, if the connection
 * cannot be mended, or at the end of an `await using` block. A run that it attached to goes on.
 */
export class Process implements AsyncIterable<Output>, AsyncDisposable {
  /** The run's id. */
  readonly id: string;
  readonly #connection: Connection;
  readonly #options: AttachOptions;
  readonly #stdout: OutputTrack;
  readonly #stderr: OutputTrack;
  readonly #stdin: Stdin;
  readonly #events: Resuming<RunEvent>;
  readonly #feed: Feed<Output, Run>;
  readonly #stop = new AbortController();
  readonly #forget = (): void => undefined;
  #info: RunInfo;
  #owned: boolean;
  /** Set once the run has finished or is given up. */
  #over: Promise<void> | undefined;

  private constructor(connection: Connection, info: RunInfo, options: AttachOptions, owned: boolean, stream?: Stream<RunEvent>) {
    this.id = info.id;
    this.#connection = connection;
    this.#info = info;
    this.#options = options;
    this.#owned = owned;
    this.#stdout = new OutputTrack("stdout", options.stdoutOffset);
    this.#stderr = new OutputTrack("stderr", options.stderrOffset);
    this.#stdin = new Stdin(connection, this.id, owned ? 0n : undefined);
    const { signal } = this.#stop;
    const reopen = (): Promise<Stream<RunEvent>> =>
      connection.open(connection.api.runs.attachRun, { id: this.id, stdoutOffset: this.#stdout.next, stderrOffset: this.#stderr.next }, { signal });
    this.#events = new Resuming(connection, signal, reopen, stream);
    this.#feed = new Feed(this.#follow());
    this.#forget = onAbort(options.signal, (reason) => void this.#giveUp(reason));
  }

  /** @internal */
  static async run(connection: Connection, run: RunRequest, options: CommandOptions & WaitingOptions): Promise<Run> {
    const process = await Process.#begun(options.stdin, async () => {
      const headers = keyed(options);
      const stream = await withGrace(options.signal, (signal) =>
        connection.backoff(signal).repeat(() => connection.open(connection.api.runs.streamRun, { run }, { signal, headers })),
      );
      return new Process(connection, runOf(stream.first), { ...options, stdoutOffset: 0, stderrOffset: 0 }, true, stream);
    });
    return process.wait();
  }

  /** @internal It holds no connection until somebody reads. */
  static start(connection: Connection, run: RunRequest, options: StartOptions & WaitingOptions): Promise<Process> {
    const { dropOutput } = options;
    const openStdin = run.openStdin || (options.openStdin ?? options.terminal !== undefined);
    const offset = dropOutput ? undefined : 0;
    return Process.#begun(options.stdin, async () => {
      const info = await withGrace(options.signal, (signal) =>
        connection.create(connection.api.runs.createRun, { ...run, background: true, openStdin, dropOutput }, { ...options, signal }),
      );
      return new Process(connection, info, { ...options, stdoutOffset: offset, stderrOffset: offset }, true);
    });
  }

  /** @internal */
  static attach(connection: Connection, id: string, options: AttachOptions): Promise<Process> {
    const { signal } = options;
    return Process.#begun(options.stdin, async () => {
      const [stdoutOffset, stderrOffset] = [options.stdoutOffset, options.stderrOffset].map((at) => (at === undefined ? at : BigInt(at)));
      const stream = await connection
        .backoff(signal)
        .repeat(() => connection.open(connection.api.runs.attachRun, { id, stdoutOffset, stderrOffset }, { signal }));
      return new Process(connection, runOf(stream.first), options, false, stream);
    });
  }

  /** Has charge of the input until the run can take it. */
  static async #begun(source: Content | undefined, open: () => Promise<Process>): Promise<Process> {
    const stdin = source === undefined ? source : adopt(source);
    try {
      return await (await open()).#begin(stdin);
    } catch (error) {
      release(stdin);
      throw error;
    }
  }

  /** Its process id inside a live sandbox. */
  get pid(): number {
    return this.#info.pid;
  }

  get sandboxId(): string {
    return this.#info.sandboxId;
  }

  /** Yields the output from where the last loop stopped. Leaving the loop leaves the command running. */
  [Symbol.asyncIterator](): AsyncGenerator<Output, void, undefined> {
    return this.#feed.pieces();
  }

  /** Returns the result once all output has arrived. The signal ends only this wait. */
  wait(options: CallOptions = {}): Promise<Run> {
    return this.#feed.result(options.signal);
  }

  /** Writes to standard input, or types on the terminal. It returns when the command has room for the bytes. */
  write(content: Content, options: CallOptions = {}): Promise<void> {
    return this.#stdin.write(content, false, options);
  }

  /** Ends standard input. On a terminal this types end-of-file. */
  closeStdin(options: CallOptions = {}): Promise<void> {
    return this.#stdin.write("", true, options);
  }

  async resize(rows: number, columns: number, options: CallOptions = {}): Promise<void> {
    await this.#connection.call(this.#connection.api.runs.resizeRun, { id: this.id, terminal: { rows, columns } }, options);
  }

  /** Signals the command's process group. Only `KILL` is retried, since any other means something else when it comes twice. */
  async signal(name: Signal, options: CallOptions = {}): Promise<void> {
    const request = { id: this.id, signal: name.replace(/^SIG/, "") };
    await this.#connection[request.signal === "KILL" ? "call" : "once"](this.#connection.api.runs.signalRun, request, options);
  }

  /** Ends all that the command started. Killing a finished run changes nothing. */
  async kill(options: CallOptions = {}): Promise<void> {
    await this.signal("KILL", options).catch(unlessEnded);
  }

  /** Stops following the run and leaves it going, for `Client.attach`. */
  detach(): void {
    this.#owned = false;
    void this.#giveUp(new AbortedError(`detached from ${this.id}`));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#giveUp(new AbortedError(`the scope of ${this.id} was left`));
  }

  async #begin(stdin: Content | undefined): Promise<this> {
    const { onStdout, onStderr, onWaiting } = this.#options;
    const { signal } = this.#stop;
    try {
      if (this.#info.state === "waiting") await unlessAborted(onWaiting?.(this.#info.approvalId), signal);
      while (this.#info.state === "waiting") {
        const event = await this.#events.more();
        // It comes before `started` only for a run that never began.
        if (event.event.case === "finished") throw new DeniedError(event.event.value);
        this.#info = runOf(event);
      }
      if (this.#info.state === "denied") throw new DeniedError(this.#info);
      signal.throwIfAborted();
    } catch (error) {
      if (error instanceof DeniedError) this.#owned = false;
      await this.#giveUp(error);
      throw signal.reason;
    }
    if (stdin !== undefined) {
      // A command need not read all its input.
      this.#stdin.write(stdin, true, { signal }).catch(unlessEnded).catch((error: unknown) => this.#giveUp(error));
    }
    if (onStdout || onStderr) this.#feed.drain();
    return this;
  }

  async *#follow(): AsyncGenerator<Output, Run, undefined> {
    let finished: RunInfo | undefined;
    try {
      while (!finished) {
        const { event } = await this.#events.more();
        let pieces: (Output | undefined)[] = [];
        if (event.case === "output") {
          pieces = [(event.value.stderr ? this.#stderr : this.#stdout).take(event.value.offset, event.value.data)];
        } else if (event.case === "finished") {
          finished = event.value;
          pieces = [this.#stdout.end(), this.#stderr.end()];
        }
        for (const piece of pieces) {
          if (!piece) continue;
          this.#events.progressed();
          const tell = piece.stream === "stdout" ? this.#options.onStdout : this.#options.onStderr;
          if (tell && piece.text) await unlessAborted(tell(piece.text), this.#stop.signal);
          yield piece;
        }
      }
    } catch (error) {
      await this.#giveUp(error);
      throw this.#stop.signal.reason;
    }
    this.#over ??= Promise.resolve();
    await this.#events.finish();
    this.#events.close();
    this.#forget();
    if (this.#options.stdin !== undefined) this.#stop.abort();
    const run = this.#result(finished);
    if (this.#options.check && !run.ok) throw new CommandError(run);
    return run;
  }

  #result(finished: RunInfo): Run {
    const [stdout, stderr] = [this.#stdout.kept(), this.#stderr.kept()];
    const ok = finished.ending === "exited" && finished.exitCode === 0;
    // JSON.stringify would refuse the message's bigints.
    Object.defineProperty(finished, "toJSON", { value: () => Object.assign({ ok }, toJson(RunSchema, finished, { alwaysEmitImplicit: true })) });
    return Object.assign(finished, {
      ok,
      stdout: stdout.text,
      stderr: stderr.text,
      stdoutBytes: stdout.bytes,
      stderrBytes: stderr.bytes,
      stdoutOffset: this.#stdout.first || undefined,
      stderrOffset: this.#stderr.first || undefined,
      truncated: finished.truncated || this.#stdout.truncated || this.#stderr.truncated,
    });
  }

  /** Keeps the first reason, and never rejects. */
  #giveUp(reason: unknown): Promise<void> {
    return (this.#over ??= (async () => {
      this.#stop.abort(reason);
      const { api } = this.#connection;
      if (this.#owned && this.#info.state === "waiting") {
        await undo((options) => this.#connection.call(api.sandboxes.killSandbox, { id: this.sandboxId }, options));
      } else if (this.#owned) {
        await undo((options) => this.kill(options));
      }
      this.#forget();
    })());
  }
}

function runOf({ event }: RunEvent): RunInfo {
  if (event.case === undefined || event.case === "output") throw new AbortedError("a run's stream did not begin with the run");
  return event.value;
}

function unlessEnded(error: unknown): void {
  if (!(error instanceof FailedPreconditionError)) throw error;
}
