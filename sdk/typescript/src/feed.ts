import { unlessAborted } from "./abort.js";

/**
 * Shares one source between loops over its pieces and waits for its result. It reads only
 * on demand, so a slow loop slows the source, and a loop that is left loses nothing for the next.
 */
export class Feed<Piece, Result> {
  readonly #queues = new Set<Piece[]>();
  #pulling: Promise<void> | undefined;
  #end: { result: Result } | { error: unknown } | undefined;

  constructor(private readonly source: AsyncIterator<Piece, Result>) {}

  async *pieces(): AsyncGenerator<Piece, void, undefined> {
    const queue: Piece[] = [];
    this.#queues.add(queue);
    try {
      while (queue.length > 0 || !this.#end) {
        if (queue.length > 0) yield* queue.splice(0);
        else await this.#pull();
      }
      if ("error" in this.#end) throw this.#end.error;
    } finally {
      this.#queues.delete(queue);
    }
  }

  async result(signal?: AbortSignal): Promise<Result> {
    while (!this.#end) await (signal ? unlessAborted(this.#pull(), signal) : this.#pull());
    if ("error" in this.#end) throw this.#end.error;
    return this.#end.result;
  }

  /** Reads to the end though nobody asks. A failure is kept for whoever does. */
  drain(): void {
    this.result().catch(() => undefined);
  }

  #pull(): Promise<void> {
    return (this.#pulling ??= this.source.next().then(
      (step) => {
        this.#pulling = undefined;
        if (step.done) this.#end = { result: step.value };
        else for (const queue of this.#queues) queue.push(step.value);
      },
      (error: unknown) => {
        this.#end = { error };
      },
    ));
  }
}
