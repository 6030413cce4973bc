import { onAbort, undo, unlessAborted, withGrace } from "./abort.js";
import { type Connection, keyed, type Stream } from "./connection.js";
import { AbortedError } from "./errors.js";
import { parseExact, type Value } from "./exact.js";
import { Feed } from "./feed.js";
import type * as api from "./gen/glovebox/v1/interpreter_pb.js";
import { type CallOptions, type CreateOptions, defined, duration } from "./options.js";
import { maxKept } from "./output.js";
import { Resuming } from "./resume.js";

export type Language = "python" | "javascript";

/** A data frame, or its first rows. */
export interface Table {
  columns: string[];
  rows: Value[][];
  totalRows: number;
}

/** One value that a cell displayed or ended with, in each form that it has. */
export interface CellResult {
  /** Whether it is the last expression's value. */
  main: boolean;
  text: string;
  html?: string;
  markdown?: string;
  svg?: string;
  latex?: string;
  png?: Uint8Array;
  jpeg?: Uint8Array;
  pdf?: Uint8Array;
  /** Set if it is plain data. */
  value?: Value;
  table?: Table;
  /** Its other forms by media type, as text or base64. */
  extra: Record<string, string>;
}

/** What came of a piece of code. An exception in it is not thrown: read `ok` and `error`. */
export interface Cell extends Omit<api.Cell, "$typeName" | "$unknown" | "results"> {
  ok: boolean;
  results: CellResult[];
  /** These two are those of the last expression's value. */
  text?: string;
  value?: Value;
}

export type CellOutput = { stream: "stdout" | "stderr"; text: string } | { stream: "result"; result: CellResult };

export interface CellOptions extends CreateOptions {
  /** Variables for this cell alone. */
  env?: Record<string, string>;
  /** Interrupts the cell after so long. Default: the rest of the sandbox's life. */
  timeoutMs?: number;
  /** These get all that the cell puts out, as it does. A promise that they return is awaited. */
  onStdout?: (text: string) => unknown;
  onStderr?: (text: string) => unknown;
  onResult?: (result: CellResult) => unknown;
}

/** How much of its results a cell keeps. */
const maxKeptResults = 64 << 20;

/**
 * Follows one cell. Loop over it for what it puts out, or `wait` for the whole. It is interrupted if its signal
 * aborts, if a callback fails, if the connection cannot be mended, or at the end of an `await using` block.
 */
export class RunningCell implements AsyncIterable<CellOutput>, AsyncDisposable {
  readonly id: string;
  readonly #connection: Connection;
  readonly #events: Resuming<api.CellEvent>;
  readonly #feed: Feed<CellOutput, Cell>;
  readonly #stop = new AbortController();
  readonly #forget: () => void;
  readonly #kept = { stdout: "", stderr: "", results: [] as CellResult[], truncated: false };
  readonly #room = { stdout: maxKept, stderr: maxKept, result: maxKeptResults };
  #offset = 0n;
  #over: Promise<void> | undefined;

  private constructor(connection: Connection, id: string, stream: Stream<api.CellEvent>, options: CellOptions) {
    this.id = id;
    this.#connection = connection;
    const { signal } = this.#stop;
    const reopen = (): Promise<Stream<api.CellEvent>> =>
      connection.open(connection.api.interpreter.attachCell, { id, offset: this.#offset }, { signal });
    this.#events = new Resuming(connection, signal, reopen, stream);
    this.#feed = new Feed(this.#follow(options));
    this.#forget = onAbort(options.signal, (reason) => void this.#giveUp(reason));
    if (options.onStdout || options.onStderr || options.onResult) this.#feed.drain();
  }

  /** @internal */
  static async start(
    connection: Connection,
    what: { sandboxId: string; code: string; language?: Language; kernelId?: string },
    options: CellOptions,
  ): Promise<RunningCell> {
    const headers = keyed(options);
    const cell = { ...what, env: defined(options.env), timeout: duration(options.timeoutMs) };
    const stream = await withGrace(options.signal, (signal) =>
      connection.backoff(signal).repeat(() => connection.open(connection.api.interpreter.streamCell, { cell }, { signal, headers })),
    );
    const { event } = stream.first;
    if (event.case !== "started" && event.case !== "finished") {
      stream.close();
      throw new AbortedError("a cell's stream did not begin with the cell");
    }
    const running = new RunningCell(connection, event.value.id, stream, options);
    await running.#over;
    running.#stop.signal.throwIfAborted();
    return running;
  }

  /** Yields from where the last loop stopped. Leaving the loop leaves the cell running. */
  [Symbol.asyncIterator](): AsyncGenerator<CellOutput, void, undefined> {
    return this.#feed.pieces();
  }

  /** The signal ends only this wait. */
  wait(options: CallOptions = {}): Promise<Cell> {
    return this.#feed.result(options.signal);
  }

  /** Stops the cell, and the kernel keeps its state. Interrupting a finished cell changes nothing. */
  async interrupt(options: CallOptions = {}): Promise<void> {
    await this.#connection.call(this.#connection.api.interpreter.interruptCell, { id: this.id }, options);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#giveUp(new AbortedError(`the scope of ${this.id} was left`));
  }

  async *#follow(options: CellOptions): AsyncGenerator<CellOutput, Cell, undefined> {
    const { signal } = this.#stop;
    try {
      for (;;) {
        const { event, offset } = await this.#events.more();
        if (event.case === "finished") return await this.#finish(event.value);
        if (event.case === "started" || event.case === undefined) continue;
        this.#offset = offset;
        this.#events.progressed();
        if (event.case === "result") {
          const result = readResult(event.value);
          if (this.#fits("result", sizeOf(event.value))) this.#kept.results.push(result);
          await unlessAborted(options.onResult?.(result), signal);
          yield { stream: "result", result };
        } else {
          if (this.#fits(event.case, Buffer.byteLength(event.value))) this.#kept[event.case] += event.value;
          await unlessAborted((event.case === "stdout" ? options.onStdout : options.onStderr)?.(event.value), signal);
          yield { stream: event.case, text: event.value };
        }
      }
    } catch (error) {
      await this.#giveUp(error);
      throw signal.reason;
    }
  }

  #fits(stream: CellOutput["stream"], size: number): boolean {
    const fits = (this.#room[stream] -= size) >= 0;
    this.#kept.truncated ||= !fits;
    return fits;
  }

  async #finish(cell: api.Cell): Promise<Cell> {
    this.#over ??= Promise.resolve();
    await this.#events.finish();
    this.#events.close();
    this.#forget();
    const main = this.#kept.results.findLast((result) => result.main);
    const truncated = cell.truncated || this.#kept.truncated;
    return { ...cell, ...this.#kept, truncated, ok: cell.ending === "ok", text: main?.text, value: main?.value };
  }

  /** Keeps the first reason, and never rejects. */
  #giveUp(reason: unknown): Promise<void> {
    return (this.#over ??= (async () => {
      this.#stop.abort(reason);
      await undo((options) => this.interrupt(options));
      this.#forget();
    })());
  }
}

function readResult(sent: api.CellResult): CellResult {
  const result: CellResult = { main: sent.main, text: sent.text, extra: sent.extra };
  for (const form of ["html", "markdown", "svg", "latex"] as const) if (sent[form]) result[form] = sent[form];
  for (const form of ["png", "jpeg", "pdf"] as const) if (sent[form].length > 0) result[form] = sent[form];
  if (sent.json) result.value = parseExact(sent.json);
  if (sent.table) {
    const { columns, rows, totalRows } = sent.table;
    result.table = { columns, rows: rows.map((row) => parseExact(row) as Value[]), totalRows: Number(totalRows) };
  }
  return result;
}

/** Counts something for the result itself, so that empty ones are not free. */
function sizeOf({ text, html, markdown, svg, latex, png, jpeg, pdf, json, table, extra }: api.CellResult): number {
  const forms = [text, html, markdown, svg, latex, png, jpeg, pdf, json, ...(table?.rows ?? []), ...Object.values(extra)];
  return forms.reduce((sum, form) => sum + form.length, 256);
}
