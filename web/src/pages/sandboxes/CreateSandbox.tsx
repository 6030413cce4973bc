import { ConnectError } from "@connectrpc/connect";
import { PolicyService } from "@gen/v1/policy_pb";
import { SandboxService } from "@gen/v1/sandbox_pb";
import { TemplateService } from "@gen/v1/template_pb";
import { TenantService } from "@gen/v1/tenant_pb";
import { type ReactElement, useState } from "react";
import { useLocation } from "wouter";

import { call, codeOf, isolations, messageOf, refreshService, tenant, useRead } from "@/api";
import { Field, FormDialog, Grid, Input, Select, useParam } from "@/ui";

import { adviceFor } from "./advice";
import { LifetimeField, useLifetime } from "./Lifetime";
import { awaitingShell } from "./shells";

/** Each trust, what it is for, and the least isolation that it gets. */
const trusts = [
  ["read-only", "Read-only", "process"],
  ["api", "API calls", "process"],
  ["code", "Code", "gvisor"],
  ["untrusted", "Untrusted code", "microvm"],
  ["strict", "Strict, on a dedicated host", "microvm"],
] as const;

const rankOf = (isolation = ""): number => isolations.findIndex((name) => name === isolation);

export function CreateSandbox({ onClose }: { onClose: () => void }): ReactElement {
  const [, navigate] = useLocation();
  const settings = useRead(TenantService.method.getTenant, { name: tenant }).data?.settings;
  const templates = useRead(TemplateService.method.listTemplates, {}).data?.items ?? [];
  const policies = useRead(PolicyService.method.listPolicies, { pageSize: 1000 }).data?.items ?? [];

  const [name, setName] = useState("");
  const [template, setTemplate] = useState(useParam("template", "base")[0]);
  const [policyName, setPolicyName] = useState(useParam("policy")[0]);
  const [trust, setTrust] = useState("");
  const [chosenIsolation, setIsolation] = useState("");
  const [cpus, setCpus] = useState("");
  const [memory, setMemory] = useState("");
  const [disk, setDisk] = useState("");
  const [onExpiry, setOnExpiry] = useState("end");
  const lifetime = useLifetime(3600);
  const [attempt] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const [edits, setEdits] = useState(0);

  const least = Math.max(0, rankOf(settings?.minIsolation), rankOf(trusts.find(([each]) => each === trust)?.[2]));
  const isolation = rankOf(chosenIsolation) >= least ? chosenIsolation : "";
  const usual = isolations[trust ? least : Math.max(least, rankOf(settings?.defaultIsolation || "gvisor"))] ?? "";

  const create = async (): Promise<void> => {
    const sizes = { cpus: Number(cpus), memoryMib: Number(memory), diskMib: Number(disk) };
    const request = { template, policyName, trust, isolation, ...sizes, ttl: lifetime.ttl, onExpiry, metadata: { ...(name.trim() && { name: name.trim() }) } };
    try {
      const { id } = await call(SandboxService.method.createSandbox, request, { headers: { "Idempotency-Key": `${attempt}-${edits}` } });
      void refreshService(SandboxService.name);
      awaitingShell.add(id);
      onClose();
      navigate(`/sandboxes/${id}/terminal`);
    } catch (error) {
      const advice = adviceFor(error);
      throw advice ? new ConnectError(`${messageOf(error)}\n\n${advice}`, codeOf(error)) : error;
    }
  };

  return (
    <FormDialog title="New sandbox" description="It gets a task of its own, and opens with a shell." action="Create sandbox" stay onClose={onClose} onSubmit={create}>
      <div style={{ display: "contents" }} onChange={() => setEdits(edits + 1)}>
        <Grid min={190}>
          <Field label="Name" optional>
            <Input value={name} maxLength={100} onValue={setName} />
          </Field>
          <Field label="Template">
            <Select value={template} options={[...new Set([template, ...templates.map((each) => each.name)])].sort()} onValue={setTemplate} />
          </Field>
          <Field label="Trust" hint="Sets the least isolation.">
            <Select value={trust} options={[["", "Not stated"], ...trusts.map(([value, words]) => [value, words] as const)]} onValue={setTrust} />
          </Field>
          <Field label="Isolation" hint="The boundary around it.">
            <Select value={isolation} options={[["", `Default (${usual})`], ...isolations.slice(least)]} onValue={setIsolation} />
          </Field>
        </Grid>
        <Field label="Policy" hint={policyName ? "It reaches only what this policy allows." : "Without a policy it has no network."}>
          <Select value={policyName} options={[["", "None"], ...[...new Set([policyName, ...policies.map((each) => each.name)])].filter(Boolean).sort()]} onValue={setPolicyName} />
        </Field>
        <Grid min={96} gap={3}>
          <Field label="CPUs">
            <Input type="number" min={0.1} step="any" max={settings?.maxCpus} placeholder={String(Math.min(1, settings?.maxCpus ?? 1))} value={cpus} onValue={setCpus} />
          </Field>
          <Field label="Memory, MiB">
            <Input type="number" min={16} max={settings?.maxMemoryMib} placeholder={String(Math.min(512, settings?.maxMemoryMib ?? 512))} value={memory} onValue={setMemory} />
          </Field>
          <Field label="Disk, MiB">
            <Input type="number" min={16} max={settings?.maxDiskMib} disabled={settings?.maxDiskMib === 0} placeholder="None" value={disk} onValue={setDisk} />
          </Field>
        </Grid>
        <Grid min={140}>
          <LifetimeField label="Time to live" lifetime={lifetime} />
          <Field label="Afterwards">
            <Select value={onExpiry} options={[["end", "End it"], ["pause", "Pause it"]]} onValue={setOnExpiry} />
          </Field>
        </Grid>
      </div>
    </FormDialog>
  );
}
