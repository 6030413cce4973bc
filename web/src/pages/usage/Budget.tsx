import { type Tenant, TenantService } from "@gen/v1/tenant_pb";
import type { ReactElement, ReactNode } from "react";

import { useCan } from "@/api";
import { LinkButton, Meter, Notice, type Tone } from "@/ui";

import { approximate, formatMoney, type Micros, parseMoney, percentOf } from "./money";

const states: Record<string, { tone: Tone; title: string; effect: string } | undefined> = {
  warned: { tone: "warn", title: "At least 80% of this month's budget is spent", effect: "From 95% new work is refused, and at 100% running work is stopped." },
  refusing: { tone: "bad", title: "New work is refused: at least 95% of this month's budget is spent", effect: "What is running goes on until 100%." },
  stopped: { tone: "bad", title: "All work is stopped: this month's budget is spent", effect: "Sandboxes were killed, and new ones are refused." },
};

/** Says what a tenant's budget does to its work, once it does anything. */
export function BudgetNotice({ tenant }: { tenant: Tenant | undefined }): ReactNode {
  const operates = useCan(TenantService.method.createTenant);
  const state = states[tenant?.budgetState ?? ""];
  if (!tenant || !state) return null;
  return (
    <Notice tone={state.tone} title={state.title} action={operates && <LinkButton href={`/tenants/${tenant.name}`}>Change budget</LinkButton>}>
      {state.effect} The budget starts over on the 1st, in UTC{operates ? "" : ", or an operator can raise it"}.
    </Notice>
  );
}

/** How much of its budget a tenant has spent this month. */
export function BudgetUse({ spent, budget, currency }: { spent: Micros; budget: string; currency: string }): ReactElement {
  const limit = parseMoney(budget);
  const tone = spent * 100n >= limit * 95n ? "bad" : undefined;
  return (
    <>
      <Meter label="Budget spent" value={approximate(spent)} max={approximate(limit)} tone={tone} />
      {percentOf(spent, limit)} of {formatMoney(limit, currency)} budget
    </>
  );
}
