import { ApprovalService } from "@gen/v1/approval_pb";
import { Hourglass, ShieldX } from "lucide-react";
import { type ReactElement, useEffect } from "react";

import { addressOf, useRead } from "@/api";
import { CopyButton, Empty, LinkButton, Loaded, Row, Untrusted } from "@/ui";

import { repeat } from "./trials";

const endings: Record<string, string> = { denied: "The call was denied", expired: "The approval has expired", void: "The approval is void" };

/** A call at the gate. It is made as soon as its approval is given. */
export function Held({ pack, approvalId }: { pack: string; approvalId: string }): ReactElement {
  // A hidden tab gets no events, and the approval may well be given in another.
  const approval = useRead(ApprovalService.method.getApproval, { id: approvalId }, { every: 5000, whileHidden: true });
  const approved = approval.data?.state === "approved";
  useEffect(() => {
    if (approved) repeat(pack);
  }, [approved, pack]);
  const path = `/approvals/${approvalId}`;
  const open = <LinkButton href={path}>Open approval</LinkButton>;
  const share = (
    <Row>
      {open}
      <CopyButton text={location.origin + addressOf(path)}>Copy link</CopyButton>
    </Row>
  );
  return (
    <Loaded read={approval}>
      {({ state, message }) =>
        endings[state] ? (
          <Empty icon={ShieldX} tone="bad" title={endings[state]} action={open}>
            <Untrusted text={message || "Nothing was done."} lines />
          </Empty>
        ) : (
          <Empty icon={Hourglass} tone="warn" title="Waiting for approval" action={share}>
            Nothing has been done yet. Once it is approved, this page makes the call and shows its result.
          </Empty>
        )
      }
    </Loaded>
  );
}
