import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import { chmod, lstat, rename, rm, writeFile } from "node:fs/promises";
import { dirname, resolve, sep } from "node:path";

import { ResourceExhaustedError, systemCode } from "./errors.js";

export async function lstatIfAny(path: string): Promise<Stats | undefined> {
  try {
    return await lstat(path);
  } catch (error) {
    if (systemCode(error) === "ENOENT" || systemCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Has `create` make an entry beside path, then renames it into place. A link at path is so replaced, not followed. */
export async function replace(path: string, create: (temporary: string) => Promise<void>): Promise<void> {
  const temporary = `${dirname(path)}${sep}.glovebox-${randomUUID()}`;
  try {
    await create(temporary);
    await rename(temporary, path);
  } finally {
    await rm(temporary, { force: true });
  }
}

/** Leaves at path what it held before, or all of the content. A new file gets mode, less the umask; an old one keeps its bits. */
export async function saveFile(path: string, content: AsyncIterable<Uint8Array>, mode: number): Promise<void> {
  const old = await lstatIfAny(path);
  // A rename would destroy /dev/null, or the link /dev/stdout.
  if (old && !old.isFile() && (!old.isSymbolicLink() || resolve(path).startsWith("/dev/"))) return writeFile(path, content);
  const kept = old?.isFile() ? old.mode & 0o777 : undefined;
  await replace(path, async (temporary) => {
    await writeFile(temporary, content, { flag: "wx", mode: kept ?? mode & 0o777 });
    if (kept !== undefined) await chmod(temporary, kept);
  });
}

export function tooLarge(maxBytes: number): ResourceExhaustedError {
  return new ResourceExhaustedError(`the download is larger than its limit of ${maxBytes} bytes`);
}

export async function* limited(content: AsyncIterable<Uint8Array>, maxBytes = Infinity): AsyncGenerator<Uint8Array, void, undefined> {
  let size = 0;
  for await (const piece of content) {
    if ((size += piece.length) > maxBytes) throw tooLarge(maxBytes);
    yield piece;
  }
}
