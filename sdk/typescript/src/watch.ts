import { onAbort } from "./abort.js";

/** Changes as they happen. It holds a connection until its loop is left, it is closed, or its `await using` block ends. */
export class Watch<Change> implements AsyncIterable<Change>, AsyncDisposable {
  readonly #stop = new AbortController();
  readonly #changes: AsyncGenerator<Change, void, undefined>;
  readonly #forget: () => void;
  #closed = false;

  private constructor(source: (signal: AbortSignal) => AsyncGenerator<Change, void, undefined>, signal: AbortSignal | undefined) {
    this.#forget = onAbort(signal, (reason) => this.#stop.abort(reason));
    this.#changes = source(this.#stop.signal);
  }

  /** @internal Waits for the source's first message, which is `ready`. */
  static async open<Change>(
    source: (signal: AbortSignal) => AsyncGenerator<Change, void, undefined>,
    signal: AbortSignal | undefined,
  ): Promise<Watch<Change>> {
    const watch = new Watch(source, signal);
    try {
      await watch.#changes.next();
    } catch (error) {
      watch.close();
      throw error;
    }
    return watch;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Change, void, undefined> {
    try {
      yield* this.#changes;
    } catch (error) {
      if (!this.#closed) throw error;
    } finally {
      this.close();
    }
  }

  /** Ends the watch, and without an error any loop over it. */
  close(): void {
    this.#closed = true;
    this.#forget();
    this.#stop.abort();
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.close();
    return Promise.resolve();
  }
}
