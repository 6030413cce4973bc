import type { Connection, Wire } from "./connection.js";
import { adopt, chunks, type Content, isWhole, release } from "./content.js";
import type { FileInfo } from "./gen/glovebox/v1/file_pb.js";
import type { CallOptions } from "./options.js";
import { noticeClosed } from "./retry.js";

interface Piece {
  data?: Uint8Array;
  done?: boolean;
}

/**
 * Sends `opening`, then content, and `done` only once the content has ended well. If the content
 * comes from a function, the upload can start again after a dropped connection.
 */
export async function upload<Opening>(
  connection: Connection,
  method: (messages: AsyncIterable<NoInfer<Opening> | Piece>, wire: Wire) => Promise<FileInfo>,
  opening: Opening,
  source: Content | (() => Content),
  { signal }: CallOptions,
): Promise<FileInfo> {
  const content = typeof source === "function" ? source : adopt(source);
  async function attempt(): Promise<FileInfo> {
    let failed: { error: unknown } | undefined;
    // Connect would wrap the content's own error, and throws its own into the outer generator.
    async function* watched(): AsyncGenerator<Uint8Array> {
      try {
        yield* chunks(typeof content === "function" ? content() : content);
      } catch (error) {
        failed = { error };
        throw error;
      }
    }
    async function* messages(): AsyncGenerator<Opening | Piece> {
      yield opening;
      for await (const data of watched()) yield { data };
      yield { done: true };
    }
    try {
      return await connection.attempt(method, messages(), { signal });
    } catch (error) {
      throw failed ? failed.error : error;
    }
  }
  if (typeof content === "function" || isWhole(content)) return connection.backoff(signal).repeat(attempt, typeof content === "function");
  try {
    await noticeClosed();
    return await attempt();
  } finally {
    release(content);
  }
}
