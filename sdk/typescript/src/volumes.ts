import type { Connection } from "./connection.js";
import type { Volume } from "./gen/glovebox/v1/volume_pb.js";
import type { CallOptions, CreateOptions } from "./options.js";

/** A tenant's named storage, which outlives sandboxes. They find it at /volumes/NAME. */
export class Volumes {
  readonly #connection: Connection;
  readonly #api: Connection["api"]["volumes"];

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
    this.#api = connection.api.volumes;
  }

  /** Makes an empty volume, of 1024 MiB unless told otherwise. */
  create(name: string, options: CreateOptions & { sizeMib?: number } = {}): Promise<Volume> {
    return this.#connection.create(this.#api.createVolume, { name, sizeMib: options.sizeMib }, options);
  }

  get(name: string, options: CallOptions = {}): Promise<Volume> {
    return this.#connection.call(this.#api.getVolume, { name }, options);
  }

  list(options: CallOptions = {}): AsyncGenerator<Volume, void, undefined> {
    return this.#connection.pages(this.#api.listVolumes, {}, options);
  }

  /** Stores what the sandbox that writes to it has there now. That sandbox's end does so too. */
  save(name: string, options: CallOptions = {}): Promise<Volume> {
    return this.#connection.call(this.#api.saveVolume, { name }, options);
  }

  async delete(name: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.once(this.#api.deleteVolume, { name }, options);
  }
}
