import type { Connection } from "./connection.js";
import type { Snapshot } from "./gen/glovebox/v1/snapshot_pb.js";
import type { CallOptions } from "./options.js";

/** What `Sandbox.snapshot` has stored. */
export class Snapshots {
  readonly #connection: Connection;
  readonly #api: Connection["api"]["snapshots"];

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
    this.#api = connection.api.snapshots;
  }

  get(id: string, options: CallOptions = {}): Promise<Snapshot> {
    return this.#connection.call(this.#api.getSnapshot, { id }, options);
  }

  /** Yields snapshots, newest first. */
  list(options: CallOptions & { sandboxId?: string } = {}): AsyncGenerator<Snapshot, void, undefined> {
    return this.#connection.pages(this.#api.listSnapshots, { sandboxId: options.sandboxId }, options);
  }

  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.once(this.#api.deleteSnapshot, { id }, options);
  }
}
