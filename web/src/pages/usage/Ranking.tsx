import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { type UsageItem, UsageService } from "@gen/v1/usage_pb";
import { KeyRound, RefreshCw, Route } from "lucide-react";
import { type ReactElement, useState } from "react";
import { Link } from "wouter";

import { useRead } from "@/api";
import { colourOf } from "@/charts/tone";
import { Button, Card, Empty, Loaded, Row, shortId, Table, Time, Untrusted } from "@/ui";

import { Amount } from "./Amount";
import { formatQuantity, meterOf } from "./meters";
import { approximate, type Micros, parseMoney, shareOf } from "./money";
import { boundsOf, formatMonth, thisMonth } from "./months";
import css from "./usage.module.css";
import { costOf } from "./useDays";

const few = 8;
const many = 100;

interface Spender {
  /** Empty for what belongs to no key or task. */
  id: string;
  name: string;
  items: UsageItem[];
}

/** The costliest keys or tasks of a month. `total` is what all of them cost. */
export function Ranking({ by, month, keyId, total }: { by: "key" | "task"; month: string; keyId: string; total: Micros }): ReactElement {
  const [limit, setLimit] = useState(few);
  // Ranking reads the whole month, however few are asked for, so no timer repeats it.
  const read = useRead(UsageService.method.getUsage, { ...boundsOf(month), by, keyId, top: many + 1 });
  const spenders = spendersOf(read.data?.items ?? []);
  const most = costOf(spenders[0]?.items ?? []);
  const title = `By ${by}`;
  const hrefOf = (id: string): string => (by === "task" ? `/tasks/${id}` : `/usage?month=${month}&key=${id}`);
  const rest =
    limit === few ? (
      <Button variant="quiet" size="small" onClick={() => setLimit(many)}>
        Show more
      </Button>
    ) : (
      <span className="muted small">
        These are the {many} costliest. <code>glovebox usage --by {by}</code> lists all.
      </span>
    );
  const age = read.data && month === thisMonth() && (
    <Row gap={1} nowrap className="muted small">
      <span>
        {read.error ? "Out of date: read" : "Read"} <Time at={timestampFromMs(read.dataUpdatedAt)} />
      </span>
      <Button variant="quiet" size="small" icon={RefreshCw} label={`Rank ${by}s again`} busy={read.isFetching} onClick={() => void read.refetch()} />
    </Row>
  );
  return (
    <Card title={title} actions={age} flush footer={spenders.length > limit && rest}>
      <Loaded read={read}>
        {({ currency }) =>
          spenders.length === 0 ? (
            <Empty icon={by === "key" ? KeyRound : Route} title={`No ${by} used anything`}>
              The costliest {by}s of {formatMonth(month)} would be here.
            </Empty>
          ) : (
            <Table
              label={title}
              rows={spenders.slice(0, limit)}
              rowKey={({ id }) => id}
              columns={[
                {
                  name: by === "key" ? "Key" : "Task",
                  grow: true,
                  cell: ({ id, name }) =>
                    id ? (
                      <Link href={hrefOf(id)} className={css.name} title={id}>
                        <Untrusted text={name || shortId(id)} mono={!name} cut />
                      </Link>
                    ) : (
                      <span className="muted">No {by}: storage and hosts</span>
                    ),
                },
                { name: "Meters", wide: true, cell: ({ items }) => <Parts items={items} whole={most} /> },
                { name: "Share", right: true, cell: ({ items }) => <span className="muted">{shareOf(costOf(items), total > most ? total : most)}</span> },
                { name: "Cost", right: true, cell: ({ items }) => <Amount amount={costOf(items)} currency={currency} /> },
              ]}
            />
          )
        }
      </Loaded>
    </Card>
  );
}

/** A bar with a part for each meter. It is full at the cost `whole`. */
function Parts({ items, whole }: { items: UsageItem[]; whole: Micros }): ReactElement {
  const words = items.map((item) => `${meterOf(item.meter).label}: ${formatQuantity(meterOf(item.meter), item.quantity)}`).join("\n");
  return (
    <div className={css.parts} role="img" aria-label={words} title={words}>
      {items.map((item) => (
        <span key={item.meter} style={{ width: `${(100 * approximate(parseMoney(item.cost))) / (approximate(whole) || 1)}%`, background: colourOf(meterOf(item.meter).tone) }} />
      ))}
    </div>
  );
}

function spendersOf(items: UsageItem[]): Spender[] {
  const spenders = new Map<string, Spender>();
  for (const item of items) {
    const id = item.keyId || item.taskId;
    spenders.set(id, { id, name: item.name, items: [...(spenders.get(id)?.items ?? []), item] });
  }
  return [...spenders.values()];
}
