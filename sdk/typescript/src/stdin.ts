import { unlessAborted } from "./abort.js";
import type { Connection } from "./connection.js";
import { adopt, chunks, type Content, release } from "./content.js";
import type { CallOptions } from "./options.js";

/** Writes to a run's input in the order of the calls. Each piece has its offset, so a retry writes nothing twice. */
export class Stdin {
  #turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly connection: Connection,
    private readonly id: string,
    /** Undefined while it is unknown how much the input has taken. */
    private offset: bigint | undefined,
  ) {}

  /** Closes only after content has ended well, so that a failed read never passes for a whole input. */
  async write(source: Content, close: boolean, options: CallOptions): Promise<void> {
    const content = adopt(source);
    const pieces = chunks(content);
    const done = this.#turn.then(async () => {
      options.signal?.throwIfAborted();
      for (let data; (data = (await unlessAborted(pieces.next(), options.signal)).value); ) await this.#send({ data }, options);
      if (close) await this.#send({ data: new Uint8Array(), close }, options);
    });
    this.#turn = done.catch(() => undefined);
    try {
      await unlessAborted(done, options.signal);
    } finally {
      release(content);
      // Content that has stalled would never let this return.
      pieces.return().catch(() => undefined);
    }
  }

  async #send(piece: { data: Uint8Array; close?: boolean }, options: CallOptions): Promise<void> {
    const { connection, id } = this;
    const offset = this.offset ?? (await connection.call(connection.api.runs.writeRunInput, { id }, options)).offset;
    this.offset = undefined;
    await connection.call(connection.api.runs.writeRunInput, { id, offset, ...piece }, options);
    this.offset = offset + BigInt(piece.data.length);
  }
}
