import { timestampMs } from "@bufbuild/protobuf/wkt";
import { type Approval, ApprovalService, type ListApprovalsResponse } from "@gen/v1/approval_pb";
import { Clock, ShieldCheck } from "lucide-react";
import type { ReactElement } from "react";

import { type Read, useCan, useRead } from "@/api";
import { Empty, Loaded, Risk, Time, Untrusted, useNow } from "@/ui";

import { atLeast, Figure } from "./Figure";
import css from "./overview.module.css";
import { Line, Lines, Panel, panelLines } from "./Panel";
import { TaskName } from "./TaskName";

const urgentMs = 2 * 60_000;

export function usePending(): Read<ListApprovalsResponse> {
  return useRead(ApprovalService.method.listApprovals, { state: "pending", pageSize: 100 });
}

function lapseOf({ expiresAt }: Approval): number {
  return expiresAt ? timestampMs(expiresAt) : Number.MAX_SAFE_INTEGER;
}

function soonestFirst(approvals: Approval[]): Approval[] {
  return [...approvals].sort((a, b) => lapseOf(a) - lapseOf(b));
}

export function PendingFigure(): ReactElement {
  return (
    <Figure
      label="Pending approvals"
      icon={ShieldCheck}
      href="/approvals"
      read={usePending()}
      show={(list) => {
        const [next] = soonestFirst(list.items);
        if (!next) return { value: "0", note: "Nothing is waiting" };
        const note = (
          <>
            {list.nextPageToken ? "One" : "Next"} expires in <Time at={next.expiresAt} as="left" />
          </>
        );
        return { value: atLeast(list), tone: "warn", note };
      }}
    />
  );
}

export function PendingPanel(): ReactElement {
  const decides = useCan(ApprovalService.method.approve);
  return (
    <Panel title="Waiting for approval" href="/approvals" more={decides ? "Open inbox" : "All approvals"}>
      <Loaded read={usePending()}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={ShieldCheck} tone="good" title="Nothing is waiting">
              A risky write, run or tool call stops here until someone decides.
            </Empty>
          ) : (
            <Lines label="Waiting for approval">
              {soonestFirst(items)
                .slice(0, panelLines)
                .map((approval) => (
                  <PendingLine key={approval.id} approval={approval} />
                ))}
            </Lines>
          )
        }
      </Loaded>
    </Panel>
  );
}

function PendingLine({ approval }: { approval: Approval }): ReactElement {
  const urgent = lapseOf(approval) - useNow() < urgentMs;
  const detail = (
    <>
      <TaskName id={approval.taskId} />
      {approval.owner && <Untrusted text={approval.owner} cut />}
    </>
  );
  return (
    <Line href={`/approvals/${approval.id}`} title={<Untrusted text={approval.summary.replace(/^([A-Z]+) https:\/\//, "$1 ")} mono exact cut />} detail={detail}>
      <span className={css.wide}>
        {approval.risks.slice(0, 2).map((risk) => (
          <Risk key={risk} risk={risk} />
        ))}
      </span>
      <span className={css.left} data-tone={urgent ? "bad" : "neutral"}>
        <Clock />
        <Time at={approval.expiresAt} as="left" />
        <span className="unseen">left</span>
      </span>
    </Line>
  );
}
