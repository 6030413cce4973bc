import { type Client, createClient, type Transport } from "@connectrpc/connect";

import { ApprovalService, RuleService } from "./gen/glovebox/v1/approval_pb.js";
import { ArtifactService } from "./gen/glovebox/v1/artifact_pb.js";
import { AuditService } from "./gen/glovebox/v1/audit_pb.js";
import { CallService } from "./gen/glovebox/v1/call_pb.js";
import { ConsoleService, MemberService } from "./gen/glovebox/v1/console_pb.js";
import { EventService } from "./gen/glovebox/v1/event_pb.js";
import { FileService } from "./gen/glovebox/v1/file_pb.js";
import { FleetService } from "./gen/glovebox/v1/fleet_pb.js";
import { InputService } from "./gen/glovebox/v1/input_pb.js";
import { InterpreterService } from "./gen/glovebox/v1/interpreter_pb.js";
import { KeyService } from "./gen/glovebox/v1/key_pb.js";
import { MetricService } from "./gen/glovebox/v1/metric_pb.js";
import { PolicyService } from "./gen/glovebox/v1/policy_pb.js";
import { PortService } from "./gen/glovebox/v1/port_pb.js";
import { RunService } from "./gen/glovebox/v1/run_pb.js";
import { SandboxService } from "./gen/glovebox/v1/sandbox_pb.js";
import { SecretService } from "./gen/glovebox/v1/secret_pb.js";
import { SnapshotService } from "./gen/glovebox/v1/snapshot_pb.js";
import { TaskService } from "./gen/glovebox/v1/task_pb.js";
import { TemplateService } from "./gen/glovebox/v1/template_pb.js";
import { TenantService } from "./gen/glovebox/v1/tenant_pb.js";
import { UsageService } from "./gen/glovebox/v1/usage_pb.js";
import { VolumeService } from "./gen/glovebox/v1/volume_pb.js";
import { WebhookService } from "./gen/glovebox/v1/webhook_pb.js";

const services = {
  approvals: ApprovalService,
  artifacts: ArtifactService,
  audit: AuditService,
  calls: CallService,
  console: ConsoleService,
  events: EventService,
  files: FileService,
  fleet: FleetService,
  inputs: InputService,
  interpreter: InterpreterService,
  keys: KeyService,
  members: MemberService,
  metrics: MetricService,
  policies: PolicyService,
  ports: PortService,
  rules: RuleService,
  runs: RunService,
  sandboxes: SandboxService,
  secrets: SecretService,
  snapshots: SnapshotService,
  tasks: TaskService,
  templates: TemplateService,
  tenants: TenantService,
  usage: UsageService,
  volumes: VolumeService,
  webhooks: WebhookService,
};

/** The generated clients. They send the key and do nothing more: no retry, and their errors are Connect's. */
export type Api = { readonly [Name in keyof typeof services]: Client<(typeof services)[Name]> };

export function createApi(transport: Transport): Api {
  return Object.fromEntries(Object.entries(services).map(([name, service]) => [name, createClient(service, transport)])) as Api;
}
