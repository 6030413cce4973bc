import type { MessageInitShape } from "@bufbuild/protobuf";
import type { Credential } from "@gen/tools/v1/connector_pb";
import type { PutSecretRequestSchema, Secret } from "@gen/v1/secret_pb";

import { namesIn } from "@/ui";

export type Layer = "sandbox" | "tools";
export type Stored = Secret | Credential;

export const kinds = [
  ["static", "Token or key"],
  ["oauth", "OAuth client"],
  ["aws", "AWS key"],
  ["vault", "Vault lease"],
  ["vault-aws", "Vault lease, for AWS"],
] as const;
export type Kind = (typeof kinds)[number][0];

/** All that is typed of a secret but its value, which is never kept in a state. */
export interface Form {
  kind: Kind;
  name: string;
  hosts: string;
  scope: string;
  risk: string;
  header: string;
  swapIn: string;
  tokenUrl: string;
  clientId: string;
  oauthScopes: string;
  region: string;
  service: string;
  accessKeyId: string;
  vaultPath: string;
  vaultField: string;
}

function secretOf(stored: Stored | undefined): Secret | undefined {
  return stored?.$typeName === "glovebox.v1.Secret" ? stored : undefined;
}

export function kindOf(stored: Stored | undefined): Kind {
  const { vault, aws, oauth } = secretOf(stored) ?? {};
  if (vault) return aws ? "vault-aws" : "vault";
  return aws ? "aws" : oauth ? "oauth" : "static";
}

/** Requests are signed, so no header carries it. */
export function signs(kind: Kind): boolean {
  return kind === "aws" || kind === "vault-aws";
}

export function leased(kind: Kind): boolean {
  return kind === "vault" || kind === "vault-aws";
}

export function formOf(stored: Stored | undefined): Form {
  const { swapIn, oauth, aws, vault } = secretOf(stored) ?? {};
  return {
    kind: kindOf(stored),
    name: stored?.name ?? "",
    hosts: stored?.hosts.join(", ") ?? "",
    scope: stored?.scope ?? "",
    risk: stored?.risk ?? "write",
    header: stored?.header ?? "",
    swapIn: swapIn?.join(", ") ?? "",
    tokenUrl: oauth?.tokenUrl ?? "",
    clientId: oauth?.clientId ?? "",
    oauthScopes: oauth?.scopes.join(" ") ?? "",
    region: aws?.region ?? "",
    service: aws?.service ?? "",
    accessKeyId: aws?.accessKeyId ?? "",
    vaultPath: vault?.path ?? "",
    vaultField: vault?.field ?? "",
  };
}

/** What both layers take. */
export function bindingOf(form: Form): { name: string; hosts: string[]; scope: string; risk: string; header: string } {
  const name = form.name.trim();
  return { name, hosts: namesIn(form.hosts), scope: form.scope.trim() || name, risk: form.risk, header: signs(form.kind) ? "" : form.header.trim() };
}

/** A request for the sandbox layer, with only the fields of the chosen kind. */
export function requestOf(form: Form, value: string): MessageInitShape<typeof PutSecretRequestSchema> {
  const { kind } = form;
  return {
    ...bindingOf(form),
    value,
    swapIn: signs(kind) ? [] : namesIn(form.swapIn),
    oauth: kind === "oauth" ? { tokenUrl: form.tokenUrl.trim(), clientId: form.clientId.trim(), scopes: form.oauthScopes.split(/\s+/).filter(Boolean) } : undefined,
    aws: signs(kind) ? { region: form.region.trim(), service: form.service.trim(), accessKeyId: kind === "aws" ? form.accessKeyId.trim() : "" } : undefined,
    vault: leased(kind) ? { path: form.vaultPath.trim(), field: kind === "vault" ? form.vaultField.trim() : "" } : undefined,
  };
}
