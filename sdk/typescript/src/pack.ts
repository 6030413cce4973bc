import { isUtf8 } from "node:buffer";
import { constants } from "node:fs";
import { lstat, open, readdir, readlink } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";

import tar from "tar-stream";

import { chunkSize } from "./content.js";
import { AbortedError } from "./errors.js";
import type { Skipped } from "./files.js";

/** Yields a folder's contents as a tar archive, which ends well only if all was read. Links stay links. */
export async function* pack(root: string, skipped: Skipped[]): AsyncGenerator<Uint8Array, void, undefined> {
  const archive = tar.pack();

  function addEmpty(header: tar.Headers): Promise<void> {
    return new Promise((resolve, reject) => archive.entry(header, (error) => (error ? reject(error) : resolve())).on("error", reject));
  }

  async function addFile(header: tar.Headers, size: number): Promise<void> {
    const file = await open(join(root, header.name), constants.O_RDONLY | constants.O_NOFOLLOW);
    async function* content(): AsyncGenerator<Uint8Array> {
      for (let left = size; left > 0; ) {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(Math.min(left, chunkSize)));
        if (bytesRead === 0) throw new AbortedError(`${header.name} shrank while it was read`);
        left -= bytesRead;
        yield buffer.subarray(0, bytesRead);
      }
    }
    try {
      await pipeline(content(), archive.entry({ ...header, size }));
    } finally {
      await file.close();
    }
  }

  async function addContents(folder: string): Promise<void> {
    for (const bytes of (await readdir(join(root, folder), "buffer")).sort(Buffer.compare)) {
      const name = folder + bytes.toString();
      if (!isUtf8(bytes)) {
        skipped.push({ path: name, reason: "its name is not UTF-8" });
        continue;
      }
      const info = await lstat(join(root, name));
      const header = { name, mode: info.mode & 0o777, mtime: info.mtime };
      if (info.isFile()) {
        await addFile(header, info.size);
      } else if (info.isSymbolicLink()) {
        const target = await readlink(join(root, name), "buffer");
        if (isUtf8(target)) await addEmpty({ ...header, type: "symlink", linkname: target.toString() });
        else skipped.push({ path: name, reason: "its target is not UTF-8" });
      } else if (info.isDirectory()) {
        await addEmpty({ ...header, type: "directory", name: `${name}/` });
        await addContents(`${name}/`);
      } else {
        skipped.push({ path: name, reason: "it is not a file, a folder or a link" });
      }
    }
  }

  addContents("").then(
    () => archive.finalize(),
    (error: Error) => archive.destroy(error),
  );
  yield* archive as AsyncIterable<Uint8Array>;
}
