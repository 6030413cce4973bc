import { type Cell, type CellOptions, type Language, RunningCell } from "./cells.js";
import type { Connection } from "./connection.js";
import type { Kernel as KernelInfo } from "./gen/glovebox/v1/interpreter_pb.js";
import type { CallOptions, CreateOptions } from "./options.js";

/** Holds the state of one language in a sandbox, and runs one cell at a time. */
export class Kernel {
  readonly id: string;
  readonly language: string;
  readonly cwd: string;
  readonly #connection: Connection;
  readonly #sandboxId: string;

  /** @internal */
  constructor(connection: Connection, sandboxId: string, info: KernelInfo) {
    ({ id: this.id, language: this.language, cwd: this.cwd } = info);
    this.#connection = connection;
    this.#sandboxId = sandboxId;
  }

  async runCell(code: string, options: CellOptions = {}): Promise<Cell> {
    return (await this.startCell(code, options)).wait();
  }

  startCell(code: string, options: CellOptions = {}): Promise<RunningCell> {
    return RunningCell.start(this.#connection, { sandboxId: this.#sandboxId, kernelId: this.id, code }, options);
  }

  /** Ends its cells and empties its state. */
  async restart(options: CallOptions = {}): Promise<void> {
    await this.#connection.create(this.#connection.api.interpreter.restartKernel, { sandboxId: this.#sandboxId, id: this.id }, options);
  }

  async delete(options: CallOptions = {}): Promise<void> {
    await this.#connection.create(this.#connection.api.interpreter.deleteKernel, { sandboxId: this.#sandboxId, id: this.id }, options);
  }
}

/** A sandbox's kernels. `Sandbox.runCell` needs none of this: it starts a language's default kernel by itself. */
export class Kernels {
  readonly #connection: Connection;
  readonly #sandboxId: string;

  /** @internal */
  constructor(connection: Connection, sandboxId: string) {
    this.#connection = connection;
    this.#sandboxId = sandboxId;
  }

  /** Starts a kernel with a state of its own. */
  async create(options: CreateOptions & { language?: Language; cwd?: string } = {}): Promise<Kernel> {
    const request = { sandboxId: this.#sandboxId, language: options.language, cwd: options.cwd };
    const info = await this.#connection.create(this.#connection.api.interpreter.createKernel, request, options);
    return new Kernel(this.#connection, this.#sandboxId, info);
  }

  async list(options: CallOptions = {}): Promise<Kernel[]> {
    const { items } = await this.#connection.call(this.#connection.api.interpreter.listKernels, { sandboxId: this.#sandboxId }, options);
    return items.map((info) => new Kernel(this.#connection, this.#sandboxId, info));
  }
}
