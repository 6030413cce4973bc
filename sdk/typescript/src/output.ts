import { StringDecoder } from "node:string_decoder";

import type { Output } from "./command.js";
import { OutOfRangeError } from "./errors.js";

/** How much of a stream a result holds, as in the API's own replies. */
export const maxKept = 4 << 20;

/** Passes on each byte of one stream exactly once, whatever a resumed connection repeats. */
export class OutputTrack {
  truncated = false;
  /** Where the kept bytes begin, and where to resume. Undefined stands for the earliest that the API keeps. */
  first: bigint | undefined;
  next: bigint | undefined;
  readonly #decoder = new StringDecoder();
  readonly #kept: Uint8Array[] = [];
  #room = maxKept;

  constructor(
    private readonly stream: Output["stream"],
    offset: number | bigint | undefined,
  ) {
    this.first = this.next = offset === undefined ? undefined : BigInt(offset);
  }

  /** Returns what is new of a piece. */
  take(offset: bigint, piece: Uint8Array): Output | undefined {
    this.first ??= offset;
    this.next ??= offset;
    if (offset > this.next) throw new OutOfRangeError(`bytes ${this.next} to ${offset} of ${this.stream} are no longer kept`);
    const data = piece.subarray(Number(this.next - offset));
    if (data.length === 0) return undefined;
    this.next += BigInt(data.length);
    this.truncated ||= data.length > this.#room;
    if (this.#room > 0) this.#kept.push(Buffer.from(data.subarray(0, this.#room)));
    this.#room -= Math.min(this.#room, data.length);
    return { stream: this.stream, data, text: this.#decoder.write(data) };
  }

  /** Returns a piece if the stream has ended inside a character. */
  end(): Output | undefined {
    const text = this.#decoder.end();
    return text ? { stream: this.stream, data: new Uint8Array(), text } : undefined;
  }

  /** The text leaves out a character that the limit has cut. */
  kept(): { text: string; bytes: Uint8Array } {
    const bytes = Buffer.concat(this.#kept);
    return { bytes, text: this.truncated ? new StringDecoder().write(bytes) : bytes.toString() };
  }
}
