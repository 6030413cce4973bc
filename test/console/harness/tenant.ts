import { expect } from "@playwright/test";
import { Api, operator, send } from "./api";
import { variable } from "./variables";

export type Role = "admin" | "runner" | "approver" | "auditor" | "agent";

export const upstream = "https://api.tickets.example";
/** What egress adds to a held write, as a bearer token. */
export const ticketsSecret = "tk-0123456789abcdef0123456789abcdef";
/** Under it, and after `storeSecret`, each write to the upstream stops at the gate. */
export const ticketsPolicy = 'egress:\n  allow:\n    - {host: api.tickets.example, token_scope: "tickets:write"}\n';

export interface Arrival {
  method: string;
  path: string;
  authorization: string;
  body: string;
}

export interface Write {
  method?: string;
  path?: string;
  headers?: Record<string, string>;
  body?: string;
  /** A live sandbox under `ticketsPolicy`. Default a new one. */
  sandboxId?: string;
  /** Who asks. Default the tenant's runner. */
  by?: Api;
}

export interface HeldWrite {
  approvalId: string;
  runId: string;
  sandboxId: string;
  taskId: string;
}

/** Calls the Go test's server, which has the upstreams and the identity provider. */
export async function askScene<T>(method: string, path: string, body?: object): Promise<T> {
  return (await (await send(method, variable("GLOVEBOX_TEST_SCENE") + path, body)).json()) as T;
}

/** A tenant whose sandboxes are processes, and whose ceiling allows its own upstream. */
export class Tenant {
  private readonly keys = new Map<Role, Promise<Api>>();
  private secret?: Promise<unknown>;

  constructor(readonly name: string) {}

  static async create(): Promise<Tenant> {
    return new Tenant(await askScene<string>("POST", "/tenants"));
  }

  /** Returns the address of one of its pages. */
  path(page = "/"): string {
    return `/console/${this.name}${page === "/" ? "" : page}`;
  }

  /** Returns the tenant's one key of a role, which ROLE@corp.example owns. */
  as(role: Role): Promise<Api> {
    const key = this.keys.get(role) ?? this.newKey(role);
    this.keys.set(role, key);
    return key;
  }

  /** Makes another key, with more fields of CreateKeyRequest. */
  async newKey(role: Role, fields: object = {}): Promise<Api> {
    const request = { tenant: this.name, role, name: role, owner: `${role}@corp.example`, ...fields };
    const { key, id } = await operator.post<{ key: string; id: string }>("/v1/keys", request);
    return new Api(key, id);
  }

  /** Returns what has reached its upstream, in order. */
  arrivals(): Promise<Arrival[]> {
    return askScene("GET", `/tenants/${this.name}/arrivals`);
  }

  /** Stores the secret `tickets`, once. */
  async storeSecret(): Promise<void> {
    const secret = { hosts: [new URL(upstream).host], scope: "tickets:write", risk: "write", value: ticketsSecret };
    await (this.secret ??= this.as("admin").then((admin) => admin.put("/v1/secrets/tickets", secret)));
  }

  /** Starts a run that writes to the upstream, and returns once the gate holds the request. */
  async holdWrite(write: Write = {}): Promise<HeldWrite> {
    const { method = "POST", path = "/v1/tickets", body = '{"title": "Refund order 1042", "priority": "high"}', sandboxId } = write;
    const headers = Object.entries({ "Content-Type": "application/json", ...write.headers }).flatMap(([name, value]) => ["-H", `${name}: ${value}`]);
    const [asker] = await Promise.all([write.by ?? this.as("runner"), this.storeSecret()]);
    const pending = async (sandbox: string) => (await asker.list(`/v1/approvals?state=pending&sandboxId=${sandbox}`)).map(({ id }) => id);
    const earlier = sandboxId ? await pending(sandboxId) : [];
    const run = await asker.post<{ id: string; sandboxId: string; taskId: string }>("/v1/runs", {
      command: ["curl", "-sSg", "-X", method, upstream + path, ...headers, "--data-raw", body],
      background: true,
      timeout: "600s",
      ...(sandboxId ? { sandboxId } : { policy: ticketsPolicy, cpus: 0.5, memoryMib: 64 }),
    });
    let approvalId = "";
    const find = async () => (approvalId = (await pending(run.sandboxId)).find((id) => !earlier.includes(id)) ?? "");
    await expect.poll(find, { message: `the gate holds the write of ${run.id}`, intervals: [25, 50, 100] }).not.toBe("");
    return { approvalId, runId: run.id, sandboxId: run.sandboxId, taskId: run.taskId };
  }

  /** Ends its sandboxes, which would keep their share of the host. */
  async stop(): Promise<void> {
    await operator.post(`/v1/tenants/${this.name}/stop`).catch((error: unknown) => {
      if (!String(error).includes("not_found")) throw error;
    });
  }
}
