import { sleep } from "./abort.js";
import type { Connection } from "./connection.js";
import { gather } from "./content.js";
import { FailedPreconditionError } from "./errors.js";
import type { Approval } from "./gen/glovebox/v1/approval_pb.js";
import { type CallOptions, duration } from "./options.js";
import { longPollMs, pollPauseMs } from "./retry.js";
import { verified } from "./verified.js";

export interface ApprovalFilter extends CallOptions {
  /** Default: any. */
  state?: "pending" | "approved" | "denied" | "expired" | "void";
  taskId?: string;
  sandboxId?: string;
  /** Adds the requests that an execution's grant covered. */
  withCovered?: boolean;
}

/** What has stopped at the gate. An agent wrote each act: escape it before showing it. */
export class Approvals {
  readonly #connection: Connection;
  readonly #api: Connection["api"]["approvals"];

  /** @internal */
  constructor(connection: Connection) {
    this.#connection = connection;
    this.#api = connection.api.approvals;
  }

  /** Yields approvals, newest first, without a request's headers and body or an execution's policy. */
  list(filter: ApprovalFilter = {}): AsyncGenerator<Approval, void, undefined> {
    const { state, taskId, sandboxId, withCovered } = filter;
    return this.#connection.pages(this.#api.listApprovals, { state, taskId, sandboxId, withCovered }, filter);
  }

  get(id: string, options: CallOptions = {}): Promise<Approval> {
    return this.#connection.call(this.#api.getApproval, { id }, options);
  }

  /** Returns the approval once it is no longer pending. */
  async wait(id: string, options: CallOptions = {}): Promise<Approval> {
    for (;;) {
      const approval = await this.#connection.call(this.#api.getApproval, { id, wait: duration(longPollMs) }, options);
      if (approval.state !== "pending") return approval;
      await sleep(pollPauseMs, options.signal);
    }
  }

  /** Adds the caller's consent. The approval stays pending while it needs another's. */
  approve(id: string, options: CallOptions & { comment?: string } = {}): Promise<Approval> {
    return this.#connection.once(this.#api.approve, { id, comment: options.comment }, options);
  }

  deny(id: string, options: CallOptions & { comment?: string } = {}): Promise<Approval> {
    return this.#connection.once(this.#api.deny, { id, comment: options.comment }, options);
  }

  /** Returns the exact body of a held request, or a call's arguments, checked against the approval's size and hash. */
  async readBody(id: string, options: CallOptions = {}): Promise<Uint8Array> {
    const { kind, request, call } = await this.get(id, options);
    const size = request?.bodySize ?? call?.argumentsSize;
    const sha256 = request?.bodySha256 ?? call?.argumentsSha256;
    if (size === undefined || sha256 === undefined) {
      throw new FailedPreconditionError(`${id} is of kind ${kind}; only a held request or a call has a body`);
    }
    return gather(verified(`the body of ${id}`, { size, sha256 }, this.#body(id, options)));
  }

  async *#body(id: string, options: CallOptions): AsyncGenerator<Uint8Array, void, undefined> {
    for (let offset = 0; ; ) {
      const { data, size } = await this.#connection.call(this.#api.readApprovalBody, { id, offset }, options);
      yield data;
      if (data.length === 0 || (offset += data.length) >= size) return;
    }
  }
}
