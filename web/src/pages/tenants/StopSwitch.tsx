import { type Tenant, TenantService } from "@gen/v1/tenant_pb";
import { OctagonX, Play } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";

import { useChange } from "@/api";
import { Button, Confirm, Notice, plural, Refusal, Time, toast } from "@/ui";

/** Says that a tenant is stopped, and resumes it. */
export function StoppedNotice({ tenant }: { tenant: Tenant }): ReactNode {
  const resume = useChange(TenantService.method.resumeTenant);
  if (!tenant.stoppedAt) return null;
  const button = (
    <Button icon={Play} busy={resume.isPending} onClick={() => resume.mutate({ name: tenant.name }, { onSuccess: () => toast(`${tenant.name} takes work again.`) })}>
      Resume tenant
    </Button>
  );
  return (
    <>
      <Notice tone="bad" icon={OctagonX} title={<>Stopped <Time at={tenant.stoppedAt} /></>} action={button}>
        It takes no new work. Its keys can still read.
      </Notice>
      <Refusal error={resume.error} />
    </>
  );
}

export function StopSwitch({ tenant }: { tenant: Tenant }): ReactElement {
  const [asking, setAsking] = useState(false);
  const stop = useChange(TenantService.method.stopTenant);
  const live = tenant.liveSandboxes > 0 ? `Its ${plural(tenant.liveSandboxes, "live sandbox is", "live sandboxes are")} killed, with any that are paused.` : "Any paused sandbox is killed.";
  return (
    <>
      <Button variant="danger" icon={OctagonX} onClick={() => setAsking(true)}>
        {tenant.stoppedAt ? "Repeat the stop" : "Stop tenant"}
      </Button>
      {asking && (
        <Confirm title={`Stop ${tenant.name}?`} action="Stop all work" onClose={() => setAsking(false)} onConfirm={() => stop.mutateAsync({ name: tenant.name })}>
          {live} Its grants are voided, and pending approvals denied. It takes no new work until it is resumed, which brings none of these back.
        </Confirm>
      )}
    </>
  );
}
