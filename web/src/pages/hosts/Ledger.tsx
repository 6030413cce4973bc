import { type SetAside, UsageService } from "@gen/v1/usage_pb";
import type { ReactElement } from "react";

import { useRead } from "@/api";
import { Card, type Column, count, Facts, Loaded, State, Table, Untrusted } from "@/ui";

import { sum } from "./health";
import css from "./hosts.module.css";

const columns: Column<SetAside>[] = [
  { name: "Source", cell: ({ source }) => <Untrusted text={source} mono /> },
  { name: "Reason", grow: true, cell: ({ reason }) => <Untrusted text={reason} cut /> },
  { name: "Events", right: true, cell: (group) => count(group.count) },
];

/** The events that have reached the ledger, and are in no audit log. */
export function Ledger(): ReactElement {
  const status = useRead(UsageService.method.getLedgerStatus, {}, { every: 10_000 });
  const refused = sum(status.data?.setAside ?? [], (group) => Number(group.count));
  const state = status.error ? <State state="not_answering" tone="bad" /> : status.data && (refused > 0 ? <State state="events_set_aside" tone="warn" /> : <State state="healthy" tone="good" />);
  const figure = (value: number | bigint, meaning: string): ReactElement => (
    <>
      <strong className="numeric">{count(value)}</strong> <span className="muted">{meaning}</span>
    </>
  );
  return (
    <Card flush title="Ledger" description="Events that have reached it, but no audit log." actions={state}>
      <Loaded read={status} lines={2}>
        {({ waiting, setAside }) => (
          <>
            <div className={css.padded}>
              <Facts
                items={[
                  ["Waiting", figure(waiting, "from hosts, for sandboxes that the API has yet to report")],
                  ["Set aside", figure(refused, "refused, as malformed or from the wrong source")],
                ]}
              />
            </div>
            {setAside.length > 0 && <Table label="Events set aside" rows={setAside} columns={columns} rowKey={({ source, reason }) => `${source} ${reason}`} />}
          </>
        )}
      </Loaded>
    </Card>
  );
}
