import type { Connection } from "./connection.js";
import type { Task } from "./gen/glovebox/v1/task_pb.js";
import { type CallOptions, type CreateOptions, type Policy, policyText } from "./options.js";

export interface TaskOptions extends CreateOptions {
  name?: string;
  policy?: Policy;
  /** A stored policy, in place of `policy`. */
  policyName?: string;
  /** The most that it may spend in all, as a decimal such as `"2.50"`. */
  budget?: string;
}

/** A task holds the policy, labels and budget of the sandboxes that join it. */
export class Tasks {
  readonly #connection: Connection;
  readonly #api: Connection["api"]["tasks"];

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
    this.#api = connection.api.tasks;
  }

  create(options: TaskOptions = {}): Promise<Task> {
    const { name, policyName, budget } = options;
    return this.#connection.create(this.#api.createTask, { name, policyName, budget, policy: policyText(options.policy) }, options);
  }

  get(id: string, options: CallOptions = {}): Promise<Task> {
    return this.#connection.call(this.#api.getTask, { id }, options);
  }

  /** Yields tasks, newest first. */
  list(options: CallOptions = {}): AsyncGenerator<Task, void, undefined> {
    return this.#connection.pages(this.#api.listTasks, {}, options);
  }

  /** Kills its sandboxes, voids its grants and refuses it new work. */
  stop(id: string, options: CallOptions = {}): Promise<Task> {
    return this.#connection.call(this.#api.stopTask, { id }, options);
  }
}
