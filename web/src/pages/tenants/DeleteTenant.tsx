import { TenantService } from "@gen/v1/tenant_pb";
import { Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";
import { useLocation } from "wouter";

import { call, refreshService } from "@/api";
import { Button, Card, Confirm, Stack, toast } from "@/ui";

export function DeleteTenant({ name }: { name: string }): ReactElement {
  const [, navigate] = useLocation();
  const [asking, setAsking] = useState(false);
  const remove = async (): Promise<void> => {
    await call(TenantService.method.deleteTenant, { name });
    navigate("/tenants");
    void refreshService(TenantService.name);
    toast(`${name} is deleted.`);
  };
  return (
    <Card title="Delete">
      <Stack gap={3}>
        <p className="muted small">It cannot be undone. The name stays taken.</p>
        <div>
          <Button variant="danger" icon={Trash2} onClick={() => setAsking(true)}>
            Delete tenant
          </Button>
        </div>
      </Stack>
      {asking && (
        <Confirm title={`Delete ${name}?`} action="Delete for good" typed={name} onClose={() => setAsking(false)} onConfirm={remove}>
          Its keys are revoked and its sandboxes killed. Its secrets, policies, templates, packs, volumes, snapshots and artifacts are erased.
          Its audit log and its usage stay.
        </Confirm>
      )}
    </Card>
  );
}
