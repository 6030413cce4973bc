import type { Tenant } from "@gen/v1/tenant_pb";
import type { ReactElement } from "react";

import { count, Meter, State } from "@/ui";

import css from "./tenants.module.css";

/** The greatest `max_sandboxes`, which the operator's own tenant has. */
const unlimited = 1_000_000_000;

const budgetWords: Record<string, string> = { warned: "Near budget", refusing: "Refusing work", stopped: "Budget spent" };

/** The gravest of a tenant's stop and its budget's state. */
export function TenantState({ tenant: { stoppedAt, budgetState } }: { tenant: Tenant }): ReactElement {
  const words = budgetWords[budgetState];
  return words && !stoppedAt ? <State state={budgetState}>{words}</State> : <State state={stoppedAt ? "stopped" : "active"} />;
}

/** Live sandboxes against the quota. */
export function Load({ tenant }: { tenant: Tenant }): ReactElement {
  const most = tenant.settings?.maxSandboxes ?? 0;
  return (
    <div className={css.load}>
      <span className="numeric">
        {count(tenant.liveSandboxes)} <span className="muted">{most < unlimited ? `of ${count(most)}` : "· no quota"}</span>
      </span>
      {most < unlimited && <Meter label={`Sandbox quota of ${tenant.name}`} value={tenant.liveSandboxes} max={most} />}
    </div>
  );
}
