import { ApprovalService } from "@gen/v1/approval_pb";
import { Hourglass } from "lucide-react";
import type { ReactNode } from "react";

import { useRead } from "@/api";
import { LinkButton, Notice, plural } from "@/ui";

/** Tells of the sandboxes that wait at the gate, which no list of sandboxes has until they start. */
export function Waiting({ taskId }: { taskId: string }): ReactNode {
  const pending = useRead(ApprovalService.method.listApprovals, { state: "pending", taskId }).data?.items ?? [];
  const waiting = pending.filter(({ kind }) => kind === "execution");
  const [first] = waiting;
  if (!first) return null;
  const action = waiting.length === 1 ? <LinkButton size="small" href={`/approvals/${first.id}`}>View the approval</LinkButton> : <LinkButton size="small" href="/approvals">View the approvals</LinkButton>;
  return (
    <Notice tone="warn" icon={Hourglass} title={`${plural(waiting.length, "more sandbox waits", "more sandboxes wait")} for an approval`} action={action}>
      A sandbox joins this list when it starts.
    </Notice>
  );
}
