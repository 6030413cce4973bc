import { createReadStream } from "node:fs";
import { mkdir, opendir, stat } from "node:fs/promises";

import { equals } from "@bufbuild/protobuf";

import type { Connection, Stream, Wire } from "./connection.js";
import { chunkSize, type Content, gather, isWhole } from "./content.js";
import { AbortedError, cutShort, InvalidArgumentError, NotFoundError } from "./errors.js";
import { type FileChunk, type FileEvent, type FileInfo, FileInfoSchema } from "./gen/glovebox/v1/file_pb.js";
import { limited, saveFile } from "./local.js";
import type { CallOptions, User } from "./options.js";
import { Resuming } from "./resume.js";
import { upload } from "./upload.js";
import { Watch } from "./watch.js";

export interface DownloadOptions extends CallOptions {
  /** Fails a download that would write more. */
  maxBytes?: number;
}

/** An entry that a folder copy left out, and why. */
export interface Skipped {
  path: string;
  reason: string;
}

export interface Copied {
  /** Describes the folder in the sandbox. */
  info: FileInfo;
  skipped: Skipped[];
}

/** A sandbox's files. A relative path starts at /workspace. */
export class Files {
  readonly #connection: Connection;
  readonly #api: Connection["api"]["files"];
  readonly #actor: { sandboxId: string; user: User | undefined };

  /** @internal */
  constructor(connection: Connection, sandboxId: string, user: User | undefined) {
    this.#connection = connection;
    this.#api = connection.api.files;
    this.#actor = { sandboxId, user };
  }

  read(path: string, options: DownloadOptions = {}): Promise<Uint8Array> {
    return gather(limited(this.stream(path, options), options.maxBytes));
  }

  async readText(path: string, options: DownloadOptions = {}): Promise<string> {
    return (await gather(limited(this.stream(path, options), options.maxBytes))).toString();
  }

  /** Yields a regular file in pieces. After a dropped connection it goes on where it stopped, or fails if the file has changed. */
  async *stream(path: string, options: CallOptions = {}): AsyncGenerator<Uint8Array, void, undefined> {
    yield* this.#resume(path, await this.#open(this.#api.readFile, path, options), options);
  }

  /**
   * Replaces a file, making its parents. If the content fails or the connection drops, the file stays as it was.
   * Without a `mode` it keeps its permission bits, and a new one gets 0o644.
   */
  write(path: string, content: Content, options: CallOptions & { mode?: number } = {}): Promise<FileInfo> {
    const header = { ...this.#actor, path, mode: options.mode };
    return upload(this.#connection, this.#api.writeFile, { header }, isWhole(content) ? () => content : content, options);
  }

  /** Describes a path, without following a final link. */
  stat(path: string, options: CallOptions = {}): Promise<FileInfo> {
    return this.#connection.call(this.#api.statFile, { ...this.#actor, path }, options);
  }

  async exists(path: string, options: CallOptions = {}): Promise<boolean> {
    try {
      await this.stat(path, options);
      return true;
    } catch (error) {
      if (error instanceof NotFoundError) return false;
      throw error;
    }
  }

  /** Yields a folder's entries by name. */
  list(path = ".", options: CallOptions = {}): AsyncGenerator<FileInfo, void, undefined> {
    return this.#connection.pages(this.#api.listFiles, { ...this.#actor, path }, options);
  }

  /** Makes a folder and its parents. */
  makeFolder(path: string, options: CallOptions = {}): Promise<FileInfo> {
    return this.#connection.call(this.#api.makeFolder, { ...this.#actor, path }, options);
  }

  move(path: string, destination: string, options: CallOptions = {}): Promise<FileInfo> {
    return this.#connection.once(this.#api.moveFile, { ...this.#actor, path, destination }, options);
  }

  /** Removes a file, a link or an empty folder; with `recursive`, a folder with all it holds. */
  async remove(path: string, options: CallOptions & { recursive?: boolean } = {}): Promise<void> {
    await this.#connection.once(this.#api.removeFile, { ...this.#actor, path, recursive: options.recursive }, options);
  }

  /** Returns once every later change in a folder will be seen. Changes are not stored, so a dropped connection is an error. */
  watch(path = ".", options: CallOptions & { recursive?: boolean } = {}): Promise<Watch<FileEvent>> {
    return Watch.open((signal) => this.#changes(path, options.recursive, signal), options.signal);
  }

  async *#changes(path: string, recursive: boolean | undefined, signal: AbortSignal): AsyncGenerator<FileEvent, void, undefined> {
    const stream = await this.#connection
      .backoff(signal)
      .repeat(() => this.#connection.open(this.#api.watchFiles, { ...this.#actor, path, recursive }, { signal }));
    try {
      for (let event; (event = await stream.next()); ) yield event;
      throw cutShort();
    } finally {
      stream.close();
    }
  }

  /** Copies a local file, with its permission bits, to path. */
  async upload(local: string, path: string, options: CallOptions = {}): Promise<FileInfo> {
    const info = await stat(local);
    if (info.isDirectory()) throw new InvalidArgumentError(`${local} is a folder; use uploadFolder`);
    async function* content(): AsyncGenerator<Uint8Array> {
      yield* createReadStream(local, { highWaterMark: chunkSize });
    }
    if (!info.isFile()) return this.write(path, content(), options);
    return upload(this.#connection, this.#api.writeFile, { header: { ...this.#actor, path, mode: info.mode & 0o777 } }, content, options);
  }

  /** Copies a regular file to the path local, which holds either what it held before or the whole file. */
  async download(path: string, local: string, options: DownloadOptions = {}): Promise<FileInfo> {
    const stream = await this.#open(this.#api.readFile, path, options);
    try {
      const info = infoOf(stream);
      await saveFile(local, limited(this.#resume(path, stream, options), options.maxBytes), info.mode);
      return info;
    } finally {
      stream.close();
    }
  }

  /** Copies a local folder's contents into the folder at path. Links stay links; sockets, pipes and devices are skipped. */
  async uploadFolder(local: string, path: string, options: CallOptions = {}): Promise<Copied> {
    await (await opendir(local)).close();
    const { pack } = await import("./pack.js");
    let skipped: Skipped[] = [];
    const archive = (): Content => pack(local, (skipped = []));
    const info = await upload(this.#connection, this.#api.writeFolder, { header: { ...this.#actor, path } }, archive, options);
    return { info, skipped };
  }

  /**
   * Copies the contents of the folder at path into the folder local, making it if need be. Whatever the sandbox sends, nothing
   * is written outside local and no link that is made leads out of it. After an error, the files that arrived whole remain.
   */
  async downloadFolder(path: string, local: string, options: DownloadOptions = {}): Promise<Copied> {
    const { unpack } = await import("./unpack.js");
    const stream = await this.#open(this.#api.readFolder, path, options);
    async function* archive(): AsyncGenerator<Uint8Array> {
      for (let chunk; (chunk = await stream.next()); ) yield chunk.data;
    }
    try {
      await mkdir(local, { recursive: true });
      return { info: infoOf(stream), skipped: await unpack(local, archive(), options.maxBytes) };
    } finally {
      stream.close();
    }
  }

  #open(method: (request: { path: string }, wire: Wire) => AsyncIterable<FileChunk>, path: string, { signal }: CallOptions): Promise<Stream<FileChunk>> {
    return this.#connection.backoff(signal).repeat(() => this.#connection.open(method, { ...this.#actor, path }, { signal }));
  }

  async *#resume(path: string, first: Stream<FileChunk>, { signal }: CallOptions): AsyncGenerator<Uint8Array, void, undefined> {
    let offset = 0n;
    const reopen = async (): Promise<Stream<FileChunk>> => {
      const stream = await this.#connection.open(this.#api.readFile, { ...this.#actor, path, offset }, { signal });
      if (equals(FileInfoSchema, infoOf(stream), infoOf(first))) return stream;
      stream.close();
      throw new AbortedError(`${path} changed while the connection was down; read it again`);
    };
    const chunks = new Resuming(this.#connection, signal, reopen, first);
    try {
      for (let chunk; (chunk = await chunks.next()); ) {
        if (chunk.data.length === 0) continue;
        offset += BigInt(chunk.data.length);
        chunks.progressed();
        yield chunk.data;
      }
    } finally {
      chunks.close();
    }
  }
}

function infoOf(stream: Stream<FileChunk>): FileInfo {
  if (stream.first.info) return stream.first.info;
  stream.close();
  throw new AbortedError("a download did not begin with its file's info");
}
