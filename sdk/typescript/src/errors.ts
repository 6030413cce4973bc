import { Code, type ConnectError } from "@connectrpc/connect";

import type { Run } from "./command.js";

/** Glovebox refused, or the result is unknown. A command that fails is not an error, unless `check` is set. */
export class GloveboxError extends Error {
  /** The API's code, such as `not_found`. */
  readonly code: string = "unknown";

  constructor(message: string, options?: { code?: string; cause?: unknown }) {
    super(message, options);
    this.name = new.target.name;
    if (options?.code) this.code = options.code;
  }
}

/** A field is malformed, or above the tenant's limit. */
export class InvalidArgumentError extends GloveboxError {
  override readonly code = "invalid_argument";
}

/** The tenant has no such object, or the sandbox no such file. */
export class NotFoundError extends GloveboxError {
  override readonly code = "not_found";
}

/** A name is taken, or an idempotency key was used for another request. */
export class AlreadyExistsError extends GloveboxError {
  override readonly code = "already_exists";
}

/** The key is missing, unknown or revoked. */
export class UnauthenticatedError extends GloveboxError {
  override readonly code = "unauthenticated";
}

/** The key's role, a ceiling, a label or a file's permissions forbid it. */
export class PermissionDeniedError extends GloveboxError {
  override readonly code = "permission_denied";
}

/** The sandbox, run or task has ended, or no host could ever serve the request. */
export class FailedPreconditionError extends GloveboxError {
  override readonly code = "failed_precondition";
}

/** A quota, a budget, the rate or a size limit is used up. */
export class ResourceExhaustedError extends GloveboxError {
  override readonly code = "resource_exhausted";
  /** Set if the same call will be admitted after so long. */
  retryAfterMs?: number;
}

/** Glovebox could not be reached, or the connection broke and the call could not go on. */
export class UnavailableError extends GloveboxError {
  override readonly code = "unavailable";
}

/** Something else changed what the call was working on. */
export class AbortedError extends GloveboxError {
  override readonly code = "aborted";
}

/** An offset or a cursor is no longer kept. */
export class OutOfRangeError extends GloveboxError {
  override readonly code = "out_of_range";
}

/** What arrived does not have the size and hash that it should. */
export class DataLossError extends GloveboxError {
  override readonly code = "data_loss";
}

/** No URL was given, and no local instance was found. */
export class NoInstanceError extends GloveboxError {}

/** A run or a sandbox waited at the gate and never started: its approval was denied, has expired or is void. */
export class DeniedError extends PermissionDeniedError {
  readonly approvalId: string;
  /** It may hold an approver's comment. */
  readonly reason: string;

  constructor(denied: { id: string; approvalId: string; message: string }) {
    super(`${denied.id} did not start: ${denied.message || `approval ${denied.approvalId} was not given`}`);
    this.approvalId = denied.approvalId;
    this.reason = denied.message;
  }
}

/** A command that ran with `check` did not exit with 0. */
export class CommandError extends GloveboxError {
  declare readonly run: Run;

  constructor(run: Run) {
    const said = run.message || run.stderr.trimEnd().slice(-2000);
    super(`${run.id} ended with code ${run.exitCode} (${run.ending})${said && `: ${said}`}`);
    // Printing the error must not print megabytes of output.
    Object.defineProperty(this, "run", { value: run });
  }
}

const classes: Partial<Record<Code, typeof GloveboxError>> = {
  [Code.InvalidArgument]: InvalidArgumentError,
  [Code.NotFound]: NotFoundError,
  [Code.AlreadyExists]: AlreadyExistsError,
  [Code.Unauthenticated]: UnauthenticatedError,
  [Code.PermissionDenied]: PermissionDeniedError,
  [Code.FailedPrecondition]: FailedPreconditionError,
  [Code.ResourceExhausted]: ResourceExhaustedError,
  [Code.Unavailable]: UnavailableError,
  [Code.Aborted]: AbortedError,
  [Code.OutOfRange]: OutOfRangeError,
  [Code.DataLoss]: DataLossError,
};

/** @internal */
export function fromAnswer(answer: ConnectError): GloveboxError {
  const code = Code[answer.code].replace(/\B[A-Z]/g, "_$&").toLowerCase();
  const error = new (classes[answer.code] ?? GloveboxError)(answer.rawMessage, { code });
  const seconds = Number(answer.metadata.get("Retry-After") ?? NaN);
  if (error instanceof ResourceExhaustedError && seconds >= 0) error.retryAfterMs = seconds * 1000;
  return error;
}

/** @internal */
export function cutShort(): UnavailableError {
  return new UnavailableError("the stream ended early");
}

/** @internal */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
