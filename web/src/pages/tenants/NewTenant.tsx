import { TenantService } from "@gen/v1/tenant_pb";
import { type ReactElement, useState } from "react";
import { useLocation } from "wouter";

import { isolations, useChange } from "@/api";
import { Field, FormDialog, Grid, Input, Select } from "@/ui";

import { AddAdmin } from "./AddAdmin";
import { problemOf, settingOf } from "./settings";

const validName = /^[a-z0-9][a-z0-9-]{0,62}$/;

/** Makes a tenant, and then offers it a first admin. */
export function NewTenant({ onClose }: { onClose: () => void }): ReactElement {
  const [, navigate] = useLocation();
  const [name, setName] = useState("");
  const [minIsolation, setMinIsolation] = useState("gvisor");
  const [quota, setQuota] = useState("100");
  const [budget, setBudget] = useState("");
  const create = useChange(TenantService.method.createTenant);
  const made = create.data?.name;
  if (made) return <AddAdmin tenant={made} first onClose={() => navigate(`/tenants/${made}`)} />;

  const [quotaProblem, budgetProblem] = [problemOf(settingOf.maxSandboxes, quota), problemOf(settingOf.budget, budget)];
  return (
    <FormDialog
      title="New tenant"
      description="It has no network until you or its admin give it a ceiling."
      action="Create tenant"
      stay
      disabled={!validName.test(name) || Boolean(quotaProblem ?? budgetProblem)}
      onClose={onClose}
      onSubmit={() => create.mutateAsync({ name, settings: { minIsolation, maxSandboxes: Number(quota), budget: budget.trim() || undefined } })}
    >
      <Field
        label="Name"
        hint="It cannot be changed, or used again."
        error={name && !validName.test(name) && "Use up to 63 lower-case letters, digits and hyphens, and no hyphen first."}
      >
        <Input mono value={name} onValue={setName} placeholder="acme" />
      </Field>
      <Field label={settingOf.minIsolation.label} hint={settingOf.minIsolation.hint}>
        <Select value={minIsolation} onValue={setMinIsolation} options={isolations} />
      </Field>
      <Grid min={160}>
        <Field label={settingOf.maxSandboxes.label} error={quotaProblem}>
          <Input inputMode="numeric" value={quota} onValue={setQuota} />
        </Field>
        <Field label={settingOf.budget.label} optional error={budgetProblem}>
          <Input inputMode="decimal" value={budget} onValue={setBudget} placeholder="No limit" />
        </Field>
      </Grid>
    </FormDialog>
  );
}
