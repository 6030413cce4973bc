import type { Connection } from "./connection.js";
import type { CheckPolicyResponse, NamedPolicy } from "./gen/glovebox/v1/policy_pb.js";
import type { Task } from "./gen/glovebox/v1/task_pb.js";
import { type CallOptions, type MachineOptions, type Policy, policyText } from "./options.js";

/** Stored policies, and the policies of live tasks. */
export class Policies {
  readonly #connection: Connection;
  readonly #api: Connection["api"]["policies"];

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
    this.#api = connection.api.policies;
  }

  /** Stores a policy, for the option `policyName`. */
  put(name: string, policy: Policy, options: CallOptions = {}): Promise<NamedPolicy> {
    return this.#connection.call(this.#api.putPolicy, { name, policy: policyText(policy) }, options);
  }

  get(name: string, options: CallOptions = {}): Promise<NamedPolicy> {
    return this.#connection.call(this.#api.getPolicy, { name }, options);
  }

  list(options: CallOptions = {}): AsyncGenerator<NamedPolicy, void, undefined> {
    return this.#connection.pages(this.#api.listPolicies, {}, options);
  }

  async delete(name: string, options: CallOptions = {}): Promise<void> {
    await this.#connection.once(this.#api.deletePolicy, { name }, options);
  }

  /** Returns a policy's faults and warnings, and changes nothing. */
  check(policy: Policy, options: CallOptions & Pick<MachineOptions, "trust"> = {}): Promise<CheckPolicyResponse> {
    return this.#connection.call(this.#api.checkPolicy, { policy: policyText(policy), trust: options.trust }, options);
  }

  /** Returns the narrowest policy that allows what a sandbox or a run has tried. Sandboxed code chose its hosts: read it first. */
  async suggest(id: string, options: CallOptions = {}): Promise<string> {
    const run = id.startsWith("run_") ? await this.#connection.call(this.#connection.api.runs.getRun, { id }, options) : undefined;
    return (await this.#connection.call(this.#api.suggestPolicy, { sandboxId: run?.sandboxId ?? id, runId: run?.id }, options)).policy;
  }

  /**
   * Gives a task, or a sandbox's task, a policy that differs only in `egress`. It is not retried,
   * so that an `UnavailableError` tells at once of a host that has not confirmed the change.
   */
  async apply(id: string, policy: Policy, options: CallOptions = {}): Promise<Task> {
    const sandbox = id.startsWith("sbx_") ? await this.#connection.call(this.#connection.api.sandboxes.getSandbox, { id }, options) : undefined;
    return this.#connection.once(this.#api.applyPolicy, { taskId: sandbox?.taskId ?? id, policy: policyText(policy) }, options);
  }
}
