import { createHash } from "node:crypto";

import { DataLossError } from "./errors.js";

/** Passes content on, and ends well only if it had that size and hash. */
export async function* verified(
  name: string,
  { size, sha256 }: { size: bigint; sha256: string },
  content: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array, void, undefined> {
  const differs = (how: string): Error => new DataLossError(`${name} should have ${size} bytes with SHA-256 ${sha256}, but ${how}; do not use it`);
  const hash = createHash("sha256");
  let received = 0n;
  for await (const piece of content) {
    if ((received += BigInt(piece.length)) > size) throw differs("it has more bytes");
    hash.update(piece);
    yield piece;
  }
  const sum = hash.digest("hex");
  if (received !== size || sum !== sha256) throw differs(`it has ${received} bytes with SHA-256 ${sum}`);
}
