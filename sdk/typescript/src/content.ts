import { InvalidArgumentError } from "./errors.js";

/** Text, bytes, or a stream of either, such as a Node or a web stream. */
export type Content = string | Uint8Array | Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

/** The most that one message of an upload or of standard input holds. */
export const chunkSize = 256 << 10;

/** Whether content can be read a second time. */
export function isWhole(content: unknown): content is string | Uint8Array {
  return typeof content === "string" || ArrayBuffer.isView(content);
}

export function toBytes(content: string | Uint8Array): Uint8Array {
  if (!isWhole(content)) throw new InvalidArgumentError(`content must be a string or a Uint8Array, not ${typeof content}`);
  return typeof content === "string" ? Buffer.from(content) : new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
}

export async function* chunks(content: Content): AsyncGenerator<Uint8Array, void, undefined> {
  const streams = !isWhole(content) && (Symbol.asyncIterator in Object(content) || Symbol.iterator in Object(content));
  for await (const piece of streams ? content : [content as string | Uint8Array]) {
    const bytes = toBytes(piece);
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  }
}

/** @internal */
export async function gather(pieces: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const all: Uint8Array[] = [];
  for await (const piece of pieces) all.push(piece);
  return Buffer.concat(all);
}
