import { onAbort } from "./abort.js";
import type { Connection, Stream } from "./connection.js";
import { cutShort } from "./errors.js";
import type { Backoff } from "./retry.js";

/** The messages of one stream, over as many connections as it takes. `reopen` must ask for what has yet to arrive. */
export class Resuming<Message> {
  readonly #pace: Backoff;
  readonly #forget: () => void;

  constructor(
    connection: Connection,
    private readonly signal: AbortSignal | undefined,
    private readonly reopen: () => Promise<Stream<Message>>,
    private stream?: Stream<Message>,
  ) {
    this.#pace = connection.backoff(signal);
    this.#forget = onAbort(signal, () => this.stream?.close());
  }

  /** Returns undefined only if the API says that it has sent all. */
  next(): Promise<Message | undefined> {
    return this.#receive(true);
  }

  /** For a stream whose last message has yet to come, so that any end is a break. */
  more(): Promise<Message> {
    return this.#receive(false) as Promise<Message>;
  }

  /** Tells that something new has arrived, which ends an outage. */
  progressed(): void {
    this.#pace.reset();
  }

  /** Reads past the last message, which lets the connection be used again. */
  async finish(): Promise<void> {
    await this.stream?.next().catch(() => undefined);
  }

  close(): void {
    this.#forget();
    this.stream?.close();
  }

  async #receive(mayEnd: boolean): Promise<Message | undefined> {
    for (;;) {
      this.signal?.throwIfAborted();
      try {
        this.stream ??= await this.reopen();
        const message = await this.stream.next();
        if (message !== undefined || mayEnd) return message;
        throw cutShort();
      } catch (error) {
        if (this.stream) this.#pace.lastedSince(this.stream.openedAt);
        this.stream = undefined;
        await this.#pace.wait(error);
      }
    }
  }
}
