/// <reference lib="esnext.disposable" preserve="true" />

export { Client, type ClientOptions, run } from "./client.js";
export {
  AbortedError,
  AlreadyExistsError,
  CommandError,
  DataLossError,
  DeniedError,
  FailedPreconditionError,
  GloveboxError,
  InvalidArgumentError,
  NoInstanceError,
  NotFoundError,
  OutOfRangeError,
  PermissionDeniedError,
  ResourceExhaustedError,
  UnauthenticatedError,
  UnavailableError,
} from "./errors.js";
export { type ForkOptions, Sandbox, type SandboxFilter } from "./sandbox.js";

export type { Api } from "./api.js";
export type { ApprovalFilter } from "./approvals.js";
export type { ArtifactFilter } from "./artifacts.js";
export type { Cell, CellOptions, CellOutput, CellResult, Language, RunningCell, Table } from "./cells.js";
export type { AttachOptions, Command, CommandOptions, Output, Run, StartOptions } from "./command.js";
export type { Content } from "./content.js";
export type { EventFilter } from "./events.js";
export type { Value } from "./exact.js";
export type { Copied, DownloadOptions, Files, Skipped } from "./files.js";
export type { Kernel } from "./kernels.js";
export type { CallOptions, CreateOptions, Input, InputOptions, MachineOptions, Policy, SandboxOptions, User } from "./options.js";
export type { Process, Signal } from "./process.js";
export type { TaskOptions } from "./tasks.js";
export type { Watch } from "./watch.js";

// The API's own messages, under names that need no second import.
export type { Approval } from "./gen/glovebox/v1/approval_pb.js";
export type { Artifact } from "./gen/glovebox/v1/artifact_pb.js";
export type { Event } from "./gen/glovebox/v1/event_pb.js";
export type { FileEvent, FileInfo } from "./gen/glovebox/v1/file_pb.js";
export type { Sample } from "./gen/glovebox/v1/metric_pb.js";
export type { Preview } from "./gen/glovebox/v1/port_pb.js";
export type { Denial, Run as RunInfo } from "./gen/glovebox/v1/run_pb.js";
export type { Sandbox as SandboxInfo } from "./gen/glovebox/v1/sandbox_pb.js";
export type { Snapshot } from "./gen/glovebox/v1/snapshot_pb.js";
export type { Task } from "./gen/glovebox/v1/task_pb.js";
export type { Volume } from "./gen/glovebox/v1/volume_pb.js";
