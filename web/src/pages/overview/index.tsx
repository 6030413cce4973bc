import { RunService } from "@gen/v1/run_pb";
import { SandboxService } from "@gen/v1/sandbox_pb";
import { type Tenant, TenantService } from "@gen/v1/tenant_pb";
import { LayoutDashboard, Plus, Rocket } from "lucide-react";
import { lazy, type ReactElement, type ReactNode, Suspense } from "react";

import { useCan, useIdentity, useRead } from "@/api";
import { LinkButton, Notice, Page, Skeleton, Time, useParam } from "@/ui";

import { BudgetNotice } from "../usage/Budget";
import { Dashboard } from "./Dashboard";
import { usePending } from "./Pending";

const Quickstart = lazy(() => import("./Quickstart"));

export default function Overview(): ReactElement {
  const name = useIdentity().tenant;
  const runs = useCan(RunService.method.createRun);
  const [view] = useParam("view");
  const tenant = useRead(TenantService.method.getTenant, { name }).data;
  const latest = useRead(SandboxService.method.listSandboxes, { state: "all", pageSize: 1 }, { enabled: runs });
  const pending = usePending().data;

  // A tool call can wait for approval before any sandbox exists.
  const untouched = runs && latest.data?.items.length === 0 && !pending?.items.length;
  const starting = untouched || view === "quickstart";
  const actions = starting ? (
    !untouched && (
      <LinkButton href="/" icon={LayoutDashboard}>
        Go to overview
      </LinkButton>
    )
  ) : (
    <>
      <LinkButton href="/?view=quickstart" icon={Rocket}>
        Quickstart
      </LinkButton>
      {runs && (
        <LinkButton href="/sandboxes?new=1" variant="primary" icon={Plus}>
          New sandbox
        </LinkButton>
      )}
    </>
  );
  const description = untouched
    ? `Nothing has run in ${name} yet. Try a sandbox here, then connect your agent.`
    : starting
      ? "Run code in a sandbox, from here or from your agent."
      : `What agents are doing in ${name}, as it happens.`;

  return (
    <Page title={view === "quickstart" ? "Quickstart" : "Overview"} description={description} actions={actions}>
      <StopNotice tenant={tenant} />
      <BudgetNotice tenant={tenant} />
      {starting ? (
        <Suspense fallback={<Skeleton lines={8} />}>
          <Quickstart tenant={tenant} />
        </Suspense>
      ) : runs && !latest.isFetched ? (
        <Skeleton lines={8} />
      ) : (
        <Dashboard tenant={tenant} />
      )}
    </Page>
  );
}

function StopNotice({ tenant }: { tenant: Tenant | undefined }): ReactNode {
  const resumes = useCan(TenantService.method.resumeTenant);
  return (
    tenant?.stoppedAt && (
      <Notice tone="bad" title="This tenant is stopped" action={resumes && <LinkButton href="/settings">Open settings</LinkButton>}>
        Its sandboxes were killed <Time at={tenant.stoppedAt} />, and new work is refused until it is resumed{resumes ? "" : " by an admin"}.
      </Notice>
    )
  );
}
