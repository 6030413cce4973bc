import { link, mkdir, readlink, rm, symlink, utimes, writeFile } from "node:fs/promises";
import { isAbsolute, join, posix } from "node:path";
import { Readable } from "node:stream";

import tar from "tar-stream";

import { DataLossError, FailedPreconditionError } from "./errors.js";
import type { Skipped } from "./files.js";
import { lstatIfAny, replace, tooLarge } from "./local.js";

/** What an entry counts toward the limit besides its content, so that empty ones are not free. */
const entryCost = 512;
/** A longer chain of links counts as leaving the folder. */
const maxLinks = 40;
const outward = "it is a link that may lead outside the folder";

/** Why one entry is skipped, as opposed to an error that ends the copy. */
class Refusal extends Error {}

/**
 * Unpacks an untrusted archive into root, and returns what it left out.
 *
 * Nothing is written through a link, old or new: each entry's parents are real folders, and each file is
 * renamed into place. Modes lose their special bits and the umask, and the owner keeps full rights to folders.
 */
export async function unpack(root: string, archive: AsyncIterable<Uint8Array>, maxBytes = Infinity): Promise<Skipped[]> {
  const folder = new Unpacked(root);
  const entries = tar.extract();
  const source = Readable.from(archive, { objectMode: false });
  let failed: Error | undefined;
  source.on("error", (error) => entries.destroy((failed ??= error))).pipe(entries);
  entries.on("error", (error) => (failed ??= new DataLossError(`the folder's archive is broken: ${error.message}`)));
  try {
    let left = maxBytes;
    for await (const entry of entries) {
      // `failed` has the cause.
      entry.on("error", () => undefined);
      if ((left -= Math.max(entry.header.size ?? 0, 0) + entryCost) < 0) throw tooLarge(maxBytes);
      await folder.add(entry.header, entry);
      entry.resume();
    }
  } catch (error) {
    throw failed ?? error;
  } finally {
    source.destroy();
    await folder.recheckLinks();
  }
  return folder.skipped;
}

class Unpacked {
  readonly skipped: Skipped[] = [];
  /** Known to be real folders. None is ever replaced. */
  readonly #folders = new Set(["."]);
  /** These two are what this archive made. */
  readonly #files = new Set<string>();
  readonly #links = new Set<string>();

  constructor(private readonly root: string) {}

  async add(header: tar.Headers, content: AsyncIterable<Uint8Array>): Promise<void> {
    try {
      await this.#place(header, content);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.skipped.push({ path: header.name, reason: error.message });
    }
  }

  /** Removes links that led nowhere when they were made, and that a later entry joined to an older link to the outside. */
  async recheckLinks(): Promise<void> {
    for (const name of this.#links) {
      if (await this.#staysInside(name)) continue;
      await rm(join(this.root, name));
      this.skipped.push({ path: name, reason: outward });
    }
  }

  async #place(header: tar.Headers, content: AsyncIterable<Uint8Array>): Promise<void> {
    // The archive's reader has replaced the bytes that are not UTF-8, so two such names would become one file.
    if (`${header.name}${header.linkname}`.includes("\uFFFD")) throw new Refusal("its name or its target is not UTF-8");
    const name = localName(header.name);
    if (!name) throw new Refusal("its name leads outside the folder");
    const mode = (header.mode ?? 0o644) & 0o777;
    switch (header.type) {
      case "directory":
        return this.#makeFolder(name, mode | 0o700);
      case "file":
        await this.#replace(name, async (temporary) => {
          await writeFile(temporary, content, { flag: "wx", mode });
          if (header.mtime && Number.isFinite(header.mtime.getTime())) await utimes(temporary, header.mtime, header.mtime);
        });
        this.#files.add(name);
        return;
      case "link":
        return this.#placeHardLink(name, localName(header.linkname ?? ""));
      case "symlink":
        return this.#placeLink(name, header.linkname ?? "");
      default:
        throw new Refusal("it is not a file, a folder or a link");
    }
  }

  async #makeFolder(name: string, mode: number): Promise<void> {
    if (this.#folders.has(name)) return;
    await this.#makeFolder(posix.dirname(name), 0o777);
    const path = join(this.root, name);
    const old = await lstatIfAny(path);
    if (!old) await mkdir(path, mode);
    else if (old.isSymbolicLink()) throw new Refusal("it would be written through a link");
    else if (!old.isDirectory()) throw new FailedPreconditionError(`cannot replace the file ${path} with a folder`);
    this.#folders.add(name);
  }

  async #replace(name: string, create: (temporary: string) => Promise<void>): Promise<void> {
    await this.#makeFolder(posix.dirname(name), 0o777);
    const path = join(this.root, name);
    if (name === "." || (await lstatIfAny(path))?.isDirectory()) throw new FailedPreconditionError(`cannot replace the folder ${path} with a file`);
    await replace(path, create);
  }

  /** An older file may have another name outside, and a symbolic link means something else in another folder. */
  async #placeHardLink(name: string, target: string | undefined): Promise<void> {
    if (!target || !this.#files.has(target) || !(await lstatIfAny(join(this.root, target)))?.isFile()) {
      throw new Refusal("it is a hard link to something that is not a file of this copy");
    }
    await this.#replace(name, (temporary) => link(join(this.root, target), temporary));
    this.#files.add(name);
  }

  async #placeLink(name: string, target: string): Promise<void> {
    if (!climbsWithin(name, target)) throw new Refusal(outward);
    await this.#replace(name, async (temporary) => {
      if (!(await this.#staysInside(`${posix.dirname(name)}/${target}`))) throw new Refusal(outward);
      await symlink(target, temporary);
    });
    this.#links.add(name);
  }

  /** Follows a path on disk, step by step, where it may meet links that were there before. */
  async #staysInside(path: string): Promise<boolean> {
    const reached: string[] = [];
    const ahead = path.split("/");
    for (let links = 0, step; (step = ahead.shift()) !== undefined; ) {
      if (step === "" || step === ".") continue;
      if (step === "..") {
        if (reached.pop() === undefined) return false;
        continue;
      }
      const here = join(this.root, ...reached, step);
      const info = await lstatIfAny(here);
      if (!info) return true;
      if (!info.isSymbolicLink()) {
        reached.push(step);
        continue;
      }
      const target = await readlink(here);
      if (++links > maxLinks || !isRelative(target)) return false;
      ahead.unshift(...target.split("/"));
    }
    return true;
  }
}

/** On Windows a backslash or a colon could name another folder or drive. */
function isRelative(path: string): boolean {
  return path !== "" && !isAbsolute(path) && !path.includes("\0") && !(process.platform === "win32" && /[\\:]/.test(path));
}

/** Returns a name in its plain form, if it stays inside the root without using `..`. */
function localName(name: string): string | undefined {
  return isRelative(name) && !name.split("/").includes("..") ? posix.normalize(name).replace(/\/$/, "") : undefined;
}

/**
 * Whether a link's target has `..` only at its start, no more often than the link is deep. Those steps
 * climb real folders. A later `..` could follow another link, perhaps one of a later copy.
 */
function climbsWithin(name: string, target: string): boolean {
  let depth = name.split("/").length - 1;
  for (const step of target.split("/")) {
    if (step === ".." && --depth < 0) return false;
    if (step !== ".." && step !== "." && step !== "") depth = 0;
  }
  return isRelative(target);
}
