import { randomUUID } from "node:crypto";

import { ConnectError } from "@connectrpc/connect";

import { onAbort } from "./abort.js";
import type { Api } from "./api.js";
import { cutShort, fromAnswer, GloveboxError, InvalidArgumentError, systemCode, UnavailableError } from "./errors.js";
import type { CallOptions, CreateOptions } from "./options.js";
import { Backoff } from "./retry.js";

/** Short, because an API that never answered is more often absent than restarting. */
const unreachedPatienceMs = 500;

/** What a generated method takes beside its request. */
export interface Wire {
  signal?: AbortSignal;
  headers?: Record<string, string>;
}

type Method<Request, Reply> = (request: Request, wire: Wire) => Reply;

/** A reply of several messages, of which the first has arrived. */
export interface Stream<Message> {
  readonly openedAt: number;
  /** Gives the first message again at first, and undefined after the last. */
  next(): Promise<Message | undefined>;
  readonly first: Message;
  close(): void;
}

/** The headers of every attempt at one create. */
export function keyed({ idempotencyKey }: CreateOptions): Record<string, string> {
  if (idempotencyKey && /[^ -~]/.test(idempotencyKey)) throw new InvalidArgumentError("idempotencyKey must be printable ASCII");
  return { "Idempotency-Key": idempotencyKey || randomUUID() };
}

/** Makes the generated clients' calls, repeats them as far as is safe, and gives their errors types. */
export class Connection {
  #reached = false;

  constructor(
    readonly api: Api,
    private readonly url: string,
    private readonly retryForMs: number,
  ) {}

  get reached(): boolean {
    return this.#reached;
  }

  get patienceMs(): number {
    return this.#reached ? this.retryForMs : Math.min(this.retryForMs, unreachedPatienceMs);
  }

  backoff(signal: AbortSignal | undefined): Backoff {
    return new Backoff(this, signal);
  }

  /** Makes a call that is safe to make twice, until it gets an answer. */
  call<Request, Reply>(method: Method<Request, Promise<Reply>>, request: NoInfer<Request>, { signal }: CallOptions): Promise<Reply> {
    return this.backoff(signal).repeat(() => this.attempt(method, request, { signal }));
  }

  /** Makes a call that means something else when it comes twice. */
  once<Request, Reply>(method: Method<Request, Promise<Reply>>, request: NoInfer<Request>, { signal }: CallOptions): Promise<Reply> {
    return this.backoff(signal).repeat(() => this.attempt(method, request, { signal }), false);
  }

  /** Makes something once, however often the call has to be repeated. */
  async create<Request, Reply>(method: Method<Request, Promise<Reply>>, request: NoInfer<Request>, options: CreateOptions): Promise<Reply> {
    const wire = { signal: options.signal, headers: keyed(options) };
    return this.backoff(wire.signal).repeat(() => this.attempt(method, request, wire));
  }

  /** Yields the items of every page, fetching each when it is needed. */
  async *pages<Request, Item>(
    method: Method<Request, Promise<{ items: Item[]; nextPageToken: string }>>,
    request: NoInfer<Request>,
    options: CallOptions,
  ): AsyncGenerator<Item, void, undefined> {
    let pageToken = "";
    do {
      const page = await this.call(method, { ...request, pageToken }, options);
      yield* page.items;
      pageToken = page.nextPageToken;
    } while (pageToken);
  }

  async attempt<Request, Reply>(method: Method<Request, Promise<Reply>>, request: NoInfer<Request>, { signal, headers }: Wire): Promise<Reply> {
    signal?.throwIfAborted();
    const own = signal && new AbortController();
    const forget = onAbort(signal, () => own?.abort());
    try {
      const reply = await method(request, { signal: own?.signal, headers });
      this.#reached = true;
      return reply;
    } catch (error) {
      throw this.#explain(error, signal);
    } finally {
      forget();
    }
  }

  /** Makes one attempt, and waits for the first message, which is where a refusal arrives. */
  async open<Request, Message>(
    method: Method<Request, AsyncIterable<Message>>,
    request: NoInfer<Request>,
    { signal, headers }: Wire,
    ifEmpty?: Message,
  ): Promise<Stream<Message>> {
    signal?.throwIfAborted();
    // Leaving Connect's iterator closes nothing; only a signal does.
    const own = new AbortController();
    const forget = onAbort(signal, () => own.abort());
    const messages = method(request, { signal: own.signal, headers })[Symbol.asyncIterator]();
    let ended = false;
    const close = (): void => {
      forget();
      if (!ended) own.abort();
    };
    const receive = async (): Promise<Message | undefined> => {
      try {
        signal?.throwIfAborted();
        const { done, value } = await messages.next();
        if (!done) return value;
        ended = true;
        return undefined;
      } catch (error) {
        ended = true;
        throw this.#explain(error, signal);
      } finally {
        if (ended) forget();
      }
    };
    const first = (await receive()) ?? ifEmpty;
    if (first === undefined) throw cutShort();
    this.#reached = true;
    let fresh = true;
    const next = (): Promise<Message | undefined> => (fresh ? ((fresh = false), Promise.resolve(first)) : receive());
    return { first, next, close, openedAt: performance.now() };
  }

  /** Connect gives a broken connection the codes `aborted`, `internal` or `invalid_argument`, which the API uses for refusals. */
  #explain(error: unknown, signal: AbortSignal | undefined): unknown {
    if (signal?.aborted) return signal.reason;
    if (!(error instanceof ConnectError)) return error;
    const { cause, rawMessage } = error;
    const system = systemCode(cause) ?? "";
    const dialing = system !== "" && (cause as { syscall?: string }).syscall === "connect";
    if (dialing || /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)$/.test(system)) {
      const advice = "start Glovebox with `make up` or `sudo glovebox up`, or check GLOVEBOX_URL";
      return new UnavailableError(`nothing answers at ${this.url} (${system}); ${advice}`, { cause });
    }
    if (rawMessage.startsWith("serialize binary: ")) return new InvalidArgumentError(rawMessage);
    const broken = /^(ECONNRESET|ECONNABORTED|ECANCELED|EPIPE|ETIMEDOUT|ERR_STREAM_.*|ERR_SOCKET_CLOSED)$/.test(system);
    if (system && !broken) return new GloveboxError(`cannot call ${this.url}: ${rawMessage}`, { cause });
    this.#reached = true;
    if (broken || /^protocol error: (missing|incomplete|promised)/.test(rawMessage)) {
      return new UnavailableError(`the connection to Glovebox broke: ${rawMessage}`, { cause });
    }
    return fromAnswer(error);
  }
}
