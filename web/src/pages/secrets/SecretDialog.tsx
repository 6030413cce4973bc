import { Code, ConnectError } from "@connectrpc/connect";
import { ConnectorService } from "@gen/tools/v1/connector_pb";
import { SecretService } from "@gen/v1/secret_pb";
import { type ReactElement, useCallback, useRef, useState } from "react";

import { call, codeOf, refreshService } from "@/api";
import { Field, FormDialog, Grid, Input, Select, toast } from "@/ui";

import { bindingOf, type Form, formOf, type Kind, kinds, type Layer, leased, requestOf, signs, type Stored } from "./secretForm";

const layers = [
  ["sandbox", "Sandboxes, through egress"],
  ["tools", "Connector packs"],
] as const;

const risks: Record<string, string> = {
  read: "Nothing stops at the gate.",
  write: "Each write needs an approval.",
  billing: "Each write needs an approval.",
  deploy: "Each write needs an approval.",
  pii: "Every request needs an approval, and labels its task.",
};

const valueNames: Partial<Record<Kind, string>> = { oauth: "Client secret", aws: "Secret access key" };

/** A put replaces without asking, so adding looks first. */
async function refuseTaken(layer: Layer, name: string): Promise<void> {
  try {
    await (layer === "tools" ? call(ConnectorService.method.getCredential, { name }) : call(SecretService.method.getSecret, { name }));
  } catch (error) {
    if (codeOf(error) === Code.NotFound) return;
    throw error;
  }
  throw new ConnectError(`a secret named ${name} exists. Choose another name, or replace that one from the list`, Code.AlreadyExists);
}

/** Adds a secret, or replaces `stored` whole. */
export function SecretDialog({ layer: first, stored, onClose }: { layer: Layer; stored?: Stored; onClose: () => void }): ReactElement {
  const [layer, setLayer] = useState(first);
  const [typed, setForm] = useState(() => formOf(stored));
  const form: Form = layer === "tools" ? { ...typed, kind: "static" } : typed;
  const { kind } = form;
  // React copies a controlled value into the markup, and hooks keep what they send. So it stays in its field alone.
  const value = useRef<HTMLInputElement>(null);
  const holdValue = useCallback((input: HTMLInputElement) => {
    value.current = input;
    return () => {
      input.value = "";
      value.current = null;
    };
  }, []);
  const bound = (key: Exclude<keyof Form, "kind">) => ({ value: form[key], onValue: (text: string) => setForm({ ...typed, [key]: text }) });

  const submit = async (): Promise<void> => {
    const binding = bindingOf(form);
    const secret = value.current?.value ?? "";
    if (!stored) await refuseTaken(layer, binding.name);
    try {
      await (layer === "tools" ? call(ConnectorService.method.putCredential, { ...binding, value: secret }) : call(SecretService.method.putSecret, requestOf(form, secret)));
    } finally {
      void refreshService(layer === "tools" ? ConnectorService.name : SecretService.name);
    }
    toast(`${stored ? "Replaced" : "Added"} ${binding.name}.`);
  };
  return (
    <FormDialog
      wide
      title={stored ? `Replace ${stored.name}` : "Add a secret"}
      description={stored ? "It is replaced whole, also for running work. The stored value cannot be read, so give it again or give a new one." : "Once stored, its value is never shown again."}
      action={stored ? "Replace secret" : "Add secret"}
      onSubmit={submit}
      onClose={onClose}
    >
      {!stored && (
        <Grid min={260}>
          <Field label="Name" hint="Letters, digits, dots, hyphens and underscores.">
            <Input mono required maxLength={64} pattern="[A-Za-z0-9][A-Za-z0-9_.\-]*" placeholder="tickets" {...bound("name")} />
          </Field>
          <Field label="Used by">
            <Select options={layers} value={layer} onValue={(chosen) => setLayer(chosen as Layer)} />
          </Field>
        </Grid>
      )}
      <Grid min={260}>
        {layer === "sandbox" && (
          <Field label="Kind">
            <Select options={kinds} value={kind} onValue={(chosen) => setForm({ ...typed, kind: chosen as Kind })} />
          </Field>
        )}
        {leased(kind) ? (
          <Field key="path" label="Vault path" hint="Among those that the operator gives this tenant.">
            <Input mono required placeholder="database/creds/reader" {...bound("vaultPath")} />
          </Field>
        ) : (
          <Field key="value" label={valueNames[kind] ?? "Value"} hint="8 bytes to 16 KiB.">
            <Input mono required type="password" autoComplete="new-password" data-1p-ignore data-lpignore="true" ref={holdValue} />
          </Field>
        )}
      </Grid>
      {kind === "oauth" && (
        <Grid min={200}>
          <Field label="Token URL">
            <Input mono required type="url" placeholder="https://auth.example/token" {...bound("tokenUrl")} />
          </Field>
          <Field label="Client id">
            <Input mono required {...bound("clientId")} />
          </Field>
          <Field label="OAuth scopes" optional hint="With spaces between them.">
            <Input mono {...bound("oauthScopes")} />
          </Field>
        </Grid>
      )}
      {signs(kind) && (
        <Grid min={200}>
          {kind === "aws" && (
            <Field label="Access key id">
              <Input mono required {...bound("accessKeyId")} />
            </Field>
          )}
          <Field label="Region">
            <Input mono required placeholder="eu-west-1" {...bound("region")} />
          </Field>
          <Field label="Service">
            <Input mono required placeholder="s3" {...bound("service")} />
          </Field>
        </Grid>
      )}
      {kind === "vault" && (
        <Field label="Field" hint="The field of Vault's reply that is the credential.">
          <Input mono required placeholder="password" {...bound("vaultField")} />
        </Field>
      )}
      <Field label="Hosts" hint="The only hosts that it is sent to: names or *.suffix, with commas between them.">
        <Input mono required placeholder="api.tickets.example" {...bound("hosts")} />
      </Field>
      <Grid min={260}>
        <Field label="Scope" optional hint={layer === "tools" ? "What approvers and standing rules know it by." : "What a policy's token_scope calls it."}>
          <Input mono placeholder={form.name || "Its name"} {...bound("scope")} />
        </Field>
        <Field label="Risk" hint={risks[form.risk]}>
          <Select options={Object.keys(risks)} {...bound("risk")} />
        </Field>
      </Grid>
      {!signs(kind) && (
        <Grid min={260}>
          <Field label="Header" optional hint="{} stands for the value. Every admin can read this text.">
            <Input mono placeholder="Authorization: Bearer {}" {...bound("header")} />
          </Field>
          {layer === "sandbox" && (
            <Field label="Also swap the token in" optional hint="query:NAME or body:FIELD, with commas between them.">
              <Input mono {...bound("swapIn")} />
            </Field>
          )}
        </Grid>
      )}
    </FormDialog>
  );
}
