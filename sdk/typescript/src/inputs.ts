import type { Connection } from "./connection.js";
import { toBytes } from "./content.js";
import type { StoredInput } from "./gen/glovebox/v1/input_pb.js";
import type { CallOptions, CreateOptions, InputOptions } from "./options.js";

/** Files that an admin stores once, and that sandboxes are given by `inputId`. */
export class Inputs {
  readonly #connection: Connection;
  readonly #api: Connection["api"]["inputs"];

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
    this.#api = connection.api.inputs;
  }

  async create(name: string, content: string | Uint8Array, options: InputOptions & CreateOptions = {}): Promise<StoredInput> {
    return this.#connection.create(this.#api.createInput, { name, content: toBytes(content), label: options.label, redact: options.redact }, options);
  }

  list(options: CallOptions = {}): AsyncGenerator<StoredInput, void, undefined> {
    return this.#connection.pages(this.#api.listInputs, {}, options);
  }

  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.once(this.#api.deleteInput, { id }, options);
  }
}
