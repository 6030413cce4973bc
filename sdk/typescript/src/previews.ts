import type { Connection } from "./connection.js";
import type { CallOptions } from "./options.js";

/** What `Sandbox.preview` has made. */
export class Previews {
  readonly #connection: Connection;
  readonly #api: Connection["api"]["ports"];

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
    this.#api = connection.api.ports;
  }

  /** Makes a preview's token useless, and cuts its open connections. */
  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.once(this.#api.deletePreview, { id }, options);
  }
}
