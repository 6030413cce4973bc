import type { Sandbox } from "@gen/v1/sandbox_pb";
import { Hourglass, ShieldX } from "lucide-react";
import type { ReactElement } from "react";

import { messageOf } from "@/api";
import { Card, Empty, LinkButton, Untrusted } from "@/ui";

/** Whether a sandbox is at the gate or was turned away there, so that it has no size, runs or files. */
export function isUnstarted({ state }: Sandbox): boolean {
  return state === "waiting" || state === "denied";
}

export function Unstarted({ sandbox: { state, approvalId, message } }: { sandbox: Sandbox }): ReactElement {
  const approval = approvalId && <LinkButton href={`/approvals/${approvalId}`}>View the approval</LinkButton>;
  return (
    <Card flush>
      {state === "waiting" ? (
        <Empty icon={Hourglass} tone="warn" title="Waiting for an approval" action={approval}>
          Its policy declares a risk, or its inputs hold personal data. It starts by itself once it is approved.
        </Empty>
      ) : (
        <Empty icon={ShieldX} tone="bad" title="This sandbox never started" action={approval}>
          {message && <Untrusted text={messageOf(message)} />}
        </Empty>
      )}
    </Card>
  );
}
