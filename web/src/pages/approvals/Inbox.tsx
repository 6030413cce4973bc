import { type Approval, ApprovalService } from "@gen/v1/approval_pb";
import { CircleCheck, Inbox as InboxIcon } from "lucide-react";
import { memo, type ReactElement, useEffect, useRef } from "react";
import { Link } from "wouter";

import { useRead } from "@/api";
import { Button, count, Empty, Loaded, Risk, Segmented, Select, State, Time, Untrusted } from "@/ui";

import { headlineOf } from "./headline";
import css from "./Inbox.module.css";
import { departed, type Rows } from "./rows";
import { consents } from "./standing";

export const filters = ["pending", "decided", "approved", "denied", "expired", "void"] as const;

const states = [["decided", "All"], ["approved", "Approved"], ["denied", "Denied"], ["expired", "Expired"], ["void", "Void"]] as const;

interface Props {
  rows: Rows;
  filter: string;
  selected: string | undefined;
  hrefOf: (id: string) => string;
  onFilter: (filter: string) => void;
}

export function Inbox({ rows, filter, selected, hrefOf, onFilter }: Props): ReactElement {
  const isInbox = filter === "pending";
  const pending = <>Pending {Boolean(rows.waiting) && <span className="numeric muted">{count(rows.waiting ?? 0)}</span>}</>;
  const empty = isInbox ? (
    <Empty icon={CircleCheck} tone="good" title="Nothing is waiting">
      A risky write, run, tool call or promotion appears here as soon as it stops at the gate.
    </Empty>
  ) : (
    <Empty icon={InboxIcon} title={filter === "decided" ? "Nothing has been decided" : `No approval is ${filter}`} />
  );
  return (
    <nav className={css.inbox} aria-label="Inbox">
      <div className={css.top}>
        <Segmented label="State" value={isInbox ? "pending" : "decided"} options={[["pending", pending], ["decided", "Decided"]]} onValue={onFilter} />
        {rows.untidy > 0 && (
          <Button variant="quiet" size="small" onClick={rows.tidy}>
            {isInbox ? "Clear done" : `${count(rows.untidy)} new`}
          </Button>
        )}
        {!isInbox && rows.untidy === 0 && <Select aria-label="Outcome" value={filter} options={states} onValue={onFilter} />}
      </div>
      <div className={css.scroller}>
        <Loaded read={rows} lines={6}>
          {(approvals) =>
            approvals.length === 0 ? (
              !rows.more && empty
            ) : (
              <ul>
                {approvals.map((approval) => (
                  <Item key={approval.id} approval={approval} href={hrefOf(approval.id)} selected={approval.id === selected} />
                ))}
              </ul>
            )
          }
        </Loaded>
        {rows.more && (
          <div className={css.more}>
            <Button variant="quiet" size="small" busy={rows.loadingMore} onClick={rows.more}>
              Show more
            </Button>
          </div>
        )}
      </div>
    </nav>
  );
}

const Item = memo(function Item({ approval, href, selected }: { approval: Approval; href: string; selected: boolean }): ReactElement {
  const item = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (selected) item.current?.scrollIntoView({ block: "nearest" });
  }, [selected]);
  const { icon: Icon, kind, verb, target, detail } = headlineOf(approval);
  // No list need have one that has departed, such as the oldest of a long inbox.
  const { data: read } = useRead(ApprovalService.method.getApproval, { id: approval.id }, { enabled: selected && approval.state === departed });
  const { state, outcome, approversNeeded } = approval.state === departed && read && read.state !== "pending" ? read : approval;
  return (
    <li ref={item}>
      <Link href={href} className={css.item} aria-current={selected || undefined} data-pending={state === "pending" || undefined}>
        <span className={css.icon} title={kind}>
          <Icon />
        </span>
        <span className={css.title}>
          <span className={css.verb}>
            <Untrusted text={verb} cut />
          </span>{" "}
          <span className={css.target}>
            <Untrusted text={target.slice(-260)} exact />
          </span>
        </span>
        <span className={css.detail}>
          <Untrusted text={detail} cut exact mono />
        </span>
        <span className={css.facts}>
          {state === "pending" ? approval.risks.map((risk) => <Risk key={risk} risk={risk} />) : <State state={outcome === "unknown" ? outcome : state} />}
          <Untrusted text={approval.owner} cut />
          <span className={css.when}>
            {state === "pending" && approversNeeded > 1 && `${consents(approval)} of ${approversNeeded} · `}
            <Time at={approval.createdAt} />
          </span>
        </span>
      </Link>
    </li>
  );
});
