import http from "node:http";
import https from "node:https";
import { urlToHttpOptions } from "node:url";

import { create, type DescMessage, type DescMethodStreaming, fromBinary, type MessageInitShape, type MessageShape, toBinary } from "@bufbuild/protobuf";
import { Code, ConnectError, type StreamResponse } from "@connectrpc/connect";
import { codeFromHttpStatus, endStreamFlag, endStreamFromJson } from "@connectrpc/connect/protocol-connect";

import { onAbort } from "./abort.js";
import type { Instance } from "./instance.js";

/** A frame starts with a byte of flags and four of length. */
const prefixSize = 5;
const contentType = "application/connect+proto";

/**
 * Makes Connect's calls of one request and many replies, which every command is.
 * connect-node's way to make them adds a third to a short command's time.
 */
export class ServerStreams {
  readonly #url: string;
  readonly #target: http.RequestOptions;
  readonly #headers: Record<string, string>;

  constructor(
    { url, key }: Instance,
    agent: http.Agent,
    private readonly maxBytes: number,
  ) {
    const { protocol, hostname, port, path } = urlToHttpOptions(new URL(url));
    this.#url = url;
    this.#target = { protocol, hostname, port, agent, method: "POST", path: path?.replace(/\/$/, "") };
    this.#headers = { Authorization: `Bearer ${key}`, "Content-Type": contentType, "Connect-Protocol-Version": "1" };
  }

  async call<I extends DescMessage, O extends DescMessage>(
    method: DescMethodStreaming<I, O>,
    signal: AbortSignal | undefined,
    headers: Record<string, string> | undefined,
    input: AsyncIterable<MessageInitShape<I>>,
  ): Promise<StreamResponse<I, O>> {
    const body = frame(method.input, (await input[Symbol.asyncIterator]().next()).value as MessageInitShape<I>);
    const request = (this.#target.protocol === "https:" ? https : http).request({
      ...this.#target,
      path: `${this.#target.path}/${method.parent.typeName}/${method.name}`,
      headers: { ...headers, ...this.#headers },
    });
    const frames = new Frames(this.maxBytes);
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      const fail = (error: ConnectError): void => {
        reject(error);
        frames.end(error);
        request.destroy();
      };
      const broke = (error: Error): void => fail(ConnectError.from(error, Code.Unavailable));
      request.on("error", broke).on("response", (reply) => resolve(frames.follow(reply.on("error", broke))));
      request.on("close", onAbort(signal, () => fail(new ConnectError("the call was aborted", Code.Canceled))));
      request.end(body);
    });
    const header = (): Headers => new Headers(Object.entries(response.headers).map(([name, value]) => [name, String(value)]));
    if (response.statusCode !== 200 || response.headers["content-type"] !== contentType) {
      request.destroy();
      const reply = `HTTP ${response.statusCode} with ${response.headers["content-type"] ?? "no content type"}`;
      throw new ConnectError(`${this.#url} did not answer as Glovebox does, but ${reply}`, codeFromHttpStatus(response.statusCode ?? 0), header());
    }
    let trailer: Headers | undefined;
    async function* messages(): AsyncGenerator<MessageShape<O>, void, undefined> {
      try {
        let next = await frames.next();
        for (; next && !(next.flags & endStreamFlag); next = await frames.next()) yield fromBinary(method.output, next.data);
        if (!next) throw new ConnectError("protocol error: missing the stream's last frame", Code.Unavailable);
        // Reading to the end lets the connection be used again.
        await frames.next().catch(() => undefined);
        if (next.data.length === "{}".length) return;
        const end = endStreamFromJson(next.data);
        trailer = end.metadata;
        if (end.error) throw end.error;
      } catch (error) {
        if (!response.complete) request.destroy();
        throw ConnectError.from(error, Code.Internal);
      }
    }
    return {
      stream: true,
      service: method.parent,
      method,
      message: messages(),
      get header() {
        return header();
      },
      get trailer() {
        return trailer ?? new Headers();
      },
    };
  }
}

function frame<Schema extends DescMessage>(schema: Schema, message: MessageInitShape<Schema>): Buffer {
  let data: Uint8Array;
  try {
    data = toBinary(schema, create(schema, message));
  } catch (error) {
    throw new ConnectError(`serialize binary: ${(error as Error).message}`, Code.Internal);
  }
  const framed = Buffer.allocUnsafe(prefixSize + data.length);
  framed.writeUInt8(0);
  framed.writeUInt32BE(data.length, 1);
  framed.set(data, prefixSize);
  return framed;
}

/** Cuts a reply into frames. It reads on only when asked, and gives all that has arrived before it tells of a failure. */
class Frames {
  #reply: http.IncomingMessage | undefined;
  #pieces: Buffer[] = [];
  #size = 0;
  #end: { error?: Error } | undefined;
  #wake: (() => void) | undefined;

  constructor(private readonly maxBytes: number) {}

  follow(reply: http.IncomingMessage): http.IncomingMessage {
    return (this.#reply = reply.on("end", () => this.end()).on("data", (piece: Buffer) => {
      this.#pieces.push(piece);
      this.#size += piece.length;
      if (this.#size > reply.readableHighWaterMark) reply.pause();
      this.#wake?.();
    }));
  }

  end(error?: Error): void {
    this.#end ??= { error };
    this.#wake?.();
  }

  async next(): Promise<{ flags: number; data: Uint8Array } | undefined> {
    for (;;) {
      if (this.#size >= prefixSize) {
        const length = this.#front(prefixSize).readUInt32BE(1);
        if (length > this.maxBytes) throw new ConnectError(`a message of ${length} bytes is too large`, Code.ResourceExhausted);
        if (this.#size >= prefixSize + length) {
          const bytes = this.#front(prefixSize + length);
          this.#pieces[0] = bytes.subarray(prefixSize + length);
          this.#size -= prefixSize + length;
          return { flags: bytes.readUInt8(), data: bytes.subarray(prefixSize, prefixSize + length) };
        }
      }
      if (this.#end?.error) throw this.#end.error;
      if (this.#end) return undefined;
      this.#reply?.resume();
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  /** Returns the first piece, joined with the others if it is shorter than size. */
  #front(size: number): Buffer {
    const [first] = this.#pieces;
    if (first && first.length >= size) return first;
    const joined = Buffer.concat(this.#pieces);
    this.#pieces = [joined];
    return joined;
  }
}
