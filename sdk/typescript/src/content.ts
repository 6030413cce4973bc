import { Readable } from "node:stream";
import { ReadableStream } from "node:stream/web";

import { InvalidArgumentError } from "./errors.js";

/** Text, bytes, or a stream of either, such as a Node or a web stream, which is destroyed when its call ends. */
export type Content = string | Uint8Array | Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

/** The most that one message of an upload or of standard input holds. */
export const chunkSize = 256 << 10;

/** Whether content can be read a second time. */
export function isWhole(content: unknown): content is string | Uint8Array {
  return typeof content === "string" || ArrayBuffer.isView(content);
}

export function toBytes(content: string | Uint8Array): Uint8Array {
  if (!isWhole(content)) {
    const kind = Object.prototype.toString.call(content).slice("[object ".length, -1);
    throw new InvalidArgumentError(`content must be a string or a Uint8Array, not ${kind}`);
  }
  return typeof content === "string" ? Buffer.from(content) : new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
}

/** Takes charge of content until `release`. A Node stream that failed before it was read would otherwise end the program. */
export function adopt(content: Content): Content {
  if (!(Symbol.asyncIterator in Object(content) || Symbol.iterator in Object(content))) return toBytes(content as Uint8Array);
  const adopted = content instanceof ReadableStream ? Readable.fromWeb(content) : content;
  return adopted instanceof Readable ? adopted.on("error", () => undefined) : adopted;
}

/** Ends a stream that may be waiting for more, and so keeping the program alive. */
export function release(content: Content | undefined): void {
  if (content instanceof Readable) content.destroy();
}

export async function* chunks(content: Content): AsyncGenerator<Uint8Array, void, undefined> {
  for await (const piece of isWhole(content) ? [content] : content) {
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
