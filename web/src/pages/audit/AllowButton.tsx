import type { Entry } from "@gen/v1/audit_pb";
import { PolicyService } from "@gen/v1/policy_pb";
import { FileCode } from "lucide-react";
import { lazy, type ReactElement, Suspense, useState } from "react";

import { useCan } from "@/api";
import { Button } from "@/ui";

const AllowDenied = lazy(async () => ({ default: (await import("../policies/AllowDenied")).AllowDenied }));

/** Opens the policy change that would let a denied request through. */
export function AllowButton({ denial: { taskId, sandboxId, details } }: { denial: Entry }): ReactElement {
  const [open, setOpen] = useState(false);
  const mayApply = useCan(PolicyService.method.applyPolicy);
  const { host = "", port = "0", method = "", path = "", protocol = "" } = details;
  return (
    <>
      <Button size="small" variant="primary" icon={FileCode} onClick={() => setOpen(true)}>
        {mayApply ? "Allow this…" : "See what would allow this"}
      </Button>
      <Suspense>{open && <AllowDenied taskId={taskId} sandboxId={sandboxId} host={host} port={Number(port)} method={method} path={path} protocol={protocol} onClose={() => setOpen(false)} />}</Suspense>
    </>
  );
}
