import { create } from "@bufbuild/protobuf";

import type { Connection, Stream } from "./connection.js";
import { gather } from "./content.js";
import type { DownloadOptions } from "./files.js";
import { type Artifact, type ArtifactChunk, ArtifactChunkSchema } from "./gen/glovebox/v1/artifact_pb.js";
import { limited, saveFile } from "./local.js";
import type { CallOptions } from "./options.js";
import { Resuming } from "./resume.js";
import { verified } from "./verified.js";

export interface ArtifactFilter extends CallOptions {
  /** Default: any. */
  state?: "staged" | "promoted" | "rejected" | "expired";
  taskId?: string;
  runId?: string;
}

/** What sandboxes made. The sandbox chose each `path`, so never use that as a local one. */
export class Artifacts {
  readonly #connection: Connection;
  readonly #api: Connection["api"]["artifacts"];

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
    this.#api = connection.api.artifacts;
  }

  /** Yields artifacts, newest first. */
  list(filter: ArtifactFilter = {}): AsyncGenerator<Artifact, void, undefined> {
    const { state, taskId, runId } = filter;
    return this.#connection.pages(this.#api.listArtifacts, { state, taskId, runId }, filter);
  }

  get(id: string, options: CallOptions = {}): Promise<Artifact> {
    return this.#connection.call(this.#api.getArtifact, { id }, options);
  }

  /** Returns its bytes, checked against its size and hash. */
  async read(id: string, options: DownloadOptions = {}): Promise<Uint8Array> {
    return gather(this.#content(await this.get(id, options), options));
  }

  /** Is `read` into the path local, which holds either what it held before or the whole artifact. */
  async download(id: string, local: string, options: DownloadOptions = {}): Promise<Artifact> {
    const artifact = await this.get(id, options);
    await saveFile(local, this.#content(artifact, options), 0o666);
    return artifact;
  }

  /** Asks the gate to publish it. If the reply is still `staged`, its `approvalId` names what it waits for. */
  promote(id: string, options: CallOptions & { sha256?: string } = {}): Promise<Artifact> {
    return this.#connection.once(this.#api.promoteArtifact, { id, sha256: options.sha256 }, options);
  }

  /** Deletes a staged artifact's bytes. */
  reject(id: string, options: CallOptions = {}): Promise<Artifact> {
    return this.#connection.once(this.#api.rejectArtifact, { id }, options);
  }

  #content(artifact: Artifact, options: DownloadOptions): AsyncIterable<Uint8Array> {
    return limited(verified(artifact.id, artifact, this.#pieces(artifact.id, options)), options.maxBytes);
  }

  /** Skips what a new connection repeats, since each starts at the first byte. */
  async *#pieces(id: string, { signal }: CallOptions): AsyncGenerator<Uint8Array, void, undefined> {
    let [given, position] = [0, 0];
    const reopen = (): Promise<Stream<ArtifactChunk>> => {
      position = 0;
      return this.#connection.open(this.#api.readArtifact, { id }, { signal }, create(ArtifactChunkSchema));
    };
    const chunks = new Resuming(this.#connection, signal, reopen);
    try {
      for (let chunk; (chunk = await chunks.next()); ) {
        const start = position;
        if ((position += chunk.data.length) <= given) continue;
        chunks.progressed();
        yield chunk.data.subarray(given - start);
        given = position;
      }
    } finally {
      chunks.close();
    }
  }
}
