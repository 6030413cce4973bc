import type { Agent } from "node:http";

import { type Api, createApi } from "./api.js";
import { Approvals } from "./approvals.js";
import { Artifacts } from "./artifacts.js";
import { type AttachOptions, type Command, commandFields, type CommandOptions, type Run, type StartOptions } from "./command.js";
import { Connection } from "./connection.js";
import { type EventFilter, watchEvents } from "./events.js";
import type { Event } from "./gen/glovebox/v1/event_pb.js";
import { Inputs } from "./inputs.js";
import { findInstance } from "./instance.js";
import { machineFields, type MachineOptions } from "./options.js";
import { Policies } from "./policies.js";
import { Previews } from "./previews.js";
import { Process } from "./process.js";
import { Sandboxes } from "./sandbox.js";
import { Snapshots } from "./snapshots.js";
import { Tasks } from "./tasks.js";
import { createAgent, createTransport } from "./transport.js";
import { Volumes } from "./volumes.js";
import { Watch } from "./watch.js";

export interface ClientOptions {
  /** The API's address. Default: `GLOVEBOX_URL`, else the local instance's. */
  url?: string;
  /** Default: `GLOVEBOX_KEY`, else the local instance's admin key, which is sent to no URL but that instance's own. */
  key?: string;
  /**
   * How long to keep trying while the API is unavailable or asks to wait. Default 30 seconds; 0 means never.
   * A client that has yet to reach the API gives up within a second.
   */
  retryForMs?: number;
  /** An `http.Agent` that makes the connections, such as one for a proxy or a private CA. */
  agent?: object;
}

/** Calls one Glovebox instance. It needs no closing: its idle connections do not keep the process alive. */
export class Client {
  readonly url: string;
  /** The generated clients, which reach every call of the API. */
  readonly api: Api;
  readonly sandboxes: Sandboxes;
  readonly tasks: Tasks;
  readonly policies: Policies;
  readonly inputs: Inputs;
  readonly approvals: Approvals;
  readonly artifacts: Artifacts;
  readonly snapshots: Snapshots;
  readonly previews: Previews;
  readonly volumes: Volumes;
  readonly #connection: Connection;

  /** Makes no call. */
  constructor(options: ClientOptions = {}) {
    const instance = findInstance(options);
    this.url = instance.url;
    this.api = createApi(createTransport(instance, (options.agent as Agent | undefined) ?? createAgent(instance.url)));
    const connection = (this.#connection = new Connection(this.api, instance.url, options.retryForMs ?? 30_000));
    this.sandboxes = new Sandboxes(connection);
    this.tasks = new Tasks(connection);
    this.policies = new Policies(connection);
    this.inputs = new Inputs(connection);
    this.approvals = new Approvals(connection);
    this.artifacts = new Artifacts(connection);
    this.snapshots = new Snapshots(connection);
    this.previews = new Previews(connection);
    this.volumes = new Volumes(connection);
  }

  /** Runs a command in a sandbox of its own, which ends with it. Otherwise it is as `Sandbox.run`. */
  async run(command: Command, options: CommandOptions & MachineOptions = {}): Promise<Run> {
    return Process.run(this.#connection, { ...machineFields(options), ...commandFields(command, options) }, options);
  }

  /** Is `run` without the wait for the command's end. */
  async start(command: Command, options: StartOptions & MachineOptions = {}): Promise<Process> {
    return Process.start(this.#connection, { ...machineFields(options), ...commandFields(command, options) }, options);
  }

  /** Follows a run that is going on or has finished. One that waits at the gate is waited for. */
  attach(runId: string, options: AttachOptions = {}): Promise<Process> {
    return Process.attach(this.#connection, runId, options);
  }

  /** Returns once every later event will be seen. A dropped connection resumes at its cursor. */
  events(filter: EventFilter = {}): Promise<Watch<Event>> {
    return Watch.open((signal) => watchEvents(this.#connection, { ...filter, signal }), filter.signal);
  }
}

let shared: { client: Client; key: string } | undefined;

/** @internal Follows the environment, and a local instance that has moved to another port. */
export function defaultClient(): Client {
  const { url, key } = findInstance({});
  if (shared?.client.url !== url || shared.key !== key) shared = { client: new Client({ url, key }), key };
  return shared.client;
}

/** Is `Client.run` on the instance that the environment names. */
export async function run(command: Command, options: CommandOptions & MachineOptions = {}): Promise<Run> {
  return defaultClient().run(command, options);
}
