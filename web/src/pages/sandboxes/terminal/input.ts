import { Code } from "@connectrpc/connect";
import { RunService } from "@gen/v1/run_pb";

import { call, codeOf } from "@/api";

import { Patience } from "./patience";

const pieceBytes = 32 << 10;
/** After so long without a key, another window may have typed into the same shell. */
const staleMs = 1000;
const lasting = [Code.PermissionDenied, Code.Unauthenticated, Code.NotFound, Code.InvalidArgument, Code.OutOfRange];

/** Types into a run, in order and one call at a time. Each piece has its offset, so a repeat types nothing twice. */
export class Input {
  readonly #queue: Uint8Array[] = [];
  readonly #patience = new Patience();
  #offset: bigint | undefined;
  #sentAt = 0;
  #sending = false;

  /** `onTrouble` gets each failure, and undefined once a piece has gone through. */
  constructor(
    private readonly id: string,
    private readonly signal: AbortSignal,
    private readonly onTrouble: (error: unknown) => void,
  ) {}

  write(data: Uint8Array): void {
    for (let at = 0; at < data.length; at += pieceBytes) this.#queue.push(data.subarray(at, at + pieceBytes));
    if (!this.#sending) void this.#drain();
  }

  /** Asks the run how much it has taken before the next key, unless keys are on their way. */
  doubt(): void {
    if (!this.#sending) this.#offset = undefined;
  }

  /** Repeats at once a call that hangs or has failed. */
  hurry(): void {
    this.#patience.interrupt();
  }

  async #drain(): Promise<void> {
    if (performance.now() - this.#sentAt > staleMs) this.doubt();
    this.#sending = true;
    try {
      while (this.#queue.length > 0) {
        const offset = this.#offset ?? (await this.#send({}));
        this.#offset = await this.#send({ offset, data: this.#take() });
      }
    } catch (error) {
      this.#queue.length = 0;
      this.#offset = undefined;
      if (!this.signal.aborted) this.onTrouble(error);
    }
    this.#sending = false;
    this.#sentAt = performance.now();
  }

  #take(): Uint8Array {
    const bytes: number[] = [];
    while (bytes.length < pieceBytes && this.#queue.length > 0) bytes.push(...(this.#queue.shift() ?? []));
    return Uint8Array.from(bytes);
  }

  async #send(piece: { offset?: bigint; data?: Uint8Array }): Promise<bigint> {
    for (;;) {
      const signal = this.#patience.attempt(this.signal);
      try {
        const { offset } = await call(RunService.method.writeRunInput, { id: this.id, ...piece }, { signal });
        this.#patience.reset();
        this.onTrouble(undefined);
        return offset;
      } catch (error) {
        if (this.signal.aborted || lasting.includes(codeOf(error))) throw error;
        if (!signal.aborted) this.onTrouble(error);
        await this.#patience.wait(signal);
      }
    }
  }
}
