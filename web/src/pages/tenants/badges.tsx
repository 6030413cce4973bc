import type { Tenant } from "@gen/v1/tenant_pb";
import type { ReactElement, ReactNode } from "react";

import { count, Meter, State } from "@/ui";

import css from "./tenants.module.css";

/** The greatest `max_sandboxes`, which the operator's own tenant has. */
const unlimited = 1_000_000_000;

const budgetWords: Record<string, string> = { ok: "Within budget", warned: "80% spent", refusing: "Refusing work", stopped: "Budget spent" };

export function TenantState({ tenant }: { tenant: Tenant }): ReactElement {
  return <State state={tenant.stoppedAt ? "stopped" : "active"} />;
}

export function BudgetState({ tenant: { budgetState } }: { tenant: Tenant }): ReactNode {
  return budgetState && <State state={budgetState}>{budgetWords[budgetState]}</State>;
}

/** Live sandboxes against the quota. */
export function Load({ tenant }: { tenant: Tenant }): ReactElement {
  const most = tenant.settings?.maxSandboxes ?? 0;
  return (
    <div className={css.load}>
      <span className="numeric">
        {count(tenant.liveSandboxes)} <span className="muted">{most < unlimited ? `of ${count(most)}` : "with no quota"}</span>
      </span>
      <Meter label={`Sandbox quota of ${tenant.name}`} value={tenant.liveSandboxes} max={most} />
    </div>
  );
}
