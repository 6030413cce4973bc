import type { Task } from "@gen/v1/task_pb";
import { UsageService } from "@gen/v1/usage_pb";
import type { ReactElement, ReactNode } from "react";

import { useCan, useIdentity, useRead } from "@/api";
import { Badge, Meter, Row, toneOf } from "@/ui";

import { approximate, formatMoney, parseMoney, sum } from "../usage/money";

const budgetStates: Partial<Record<string, string>> = { warned: "Nearly spent", refusing: "Refusing work", stopped: "Spent" };

/** A task's budget, and its state if that wants attention. */
export function Budget({ task }: { task: Task }): ReactElement {
  const currency = useRead(UsageService.method.getPriceBook, {}, { enabled: task.budget !== "" }).data?.currency;
  if (!task.budget) return <span className="muted">No limit</span>;
  const state = budgetStates[task.budgetState];
  return (
    <Row nowrap>
      <span className="numeric">{currency ? formatMoney(parseMoney(task.budget), currency) : task.budget}</span>
      {state && <Badge tone={toneOf(task.budgetState)}>{state}</Badge>}
    </Row>
  );
}

/** What a task has cost against its budget, for those who may know. */
export function Spend({ task }: { task: Task }): ReactNode {
  const { keyId } = useIdentity();
  const audits = useCan(UsageService.method.getInvoice);
  // Any other key is told only its own share.
  const enabled = useCan(UsageService.method.getUsage) && (audits || task.keyId === keyId);
  const usage = useRead(UsageService.method.getUsage, { taskId: task.id }, { enabled, every: 10_000 }).data;
  if (!usage) return task.budget && <Row nowrap>Budget <Budget task={task} /></Row>;
  const spent = sum(usage.items.map((item) => parseMoney(item.cost)));
  return (
    <Row gap={1} nowrap>
      <span className="numeric">
        Spent {formatMoney(spent, usage.currency)}
        {task.budget && " of"}
      </span>
      {task.budget && (
        <>
          <Budget task={task} />
          <Meter label="Budget spent" value={approximate(spent)} max={approximate(parseMoney(task.budget))} />
        </>
      )}
    </Row>
  );
}
