import { AuditService } from "@gen/v1/audit_pb";
import type { Tenant } from "@gen/v1/tenant_pb";
import { UsageService } from "@gen/v1/usage_pb";
import type { ReactElement } from "react";

import { useCan } from "@/api";
import { Grid } from "@/ui";

import { DenialsFigure, DenialsPanel } from "./Denials";
import css from "./overview.module.css";
import { PendingFigure, PendingPanel } from "./Pending";
import { RunsPanel } from "./Runs";
import { SandboxesFigure, SandboxesPanel } from "./Sandboxes";
import { SpendFigure, SpendPanel } from "./Spend";
import { StagedFigure } from "./Staged";

/** Those who may not read the audit log get artifacts and runs in the place of denials. */
export function Dashboard({ tenant }: { tenant: Tenant | undefined }): ReactElement {
  const audits = useCan(AuditService.method.listEntries);
  const spends = useCan(UsageService.method.getUsage);
  return (
    <>
      <Grid min={165} className={css.figures}>
        <PendingFigure />
        <SandboxesFigure limit={tenant?.settings?.maxSandboxes} />
        {audits ? <DenialsFigure /> : <StagedFigure />}
        {spends && <SpendFigure budget={tenant?.settings?.budget} />}
      </Grid>
      <div className={css.panels}>
        <PendingPanel />
        {audits ? <DenialsPanel /> : <RunsPanel />}
        <SandboxesPanel />
        {spends && <SpendPanel />}
      </div>
    </>
  );
}
