import type { Entry } from "@gen/v1/audit_pb";
import { Route, SearchX } from "lucide-react";
import { type ReactElement, useEffect, useEffectEvent, useMemo, useRef, useState } from "react";

import { messageOf } from "@/api";
import { Button, Empty, Failure, Loaded, Notice, Skeleton, Untrusted, useSetParams } from "@/ui";

import { EntryDetails } from "./EntryDetails";
import { noFilter, useFilter } from "./filter";
import { Filters } from "./Filters";
import { asItHappened } from "./order";
import { Panel } from "./Panel";
import { Position } from "./Position";
import { ProofSummary } from "./ProofSummary";
import { Rows } from "./Rows";
import css from "./Timeline.module.css";
import { useCounts } from "./useCounts";
import { useKeyNames } from "./useKeyNames";
import { type Log, useLog } from "./useLog";
import { useOpenEntry } from "./useOpenEntry";
import { useProofs } from "./useProofs";
import { useSelection } from "./useSelection";

/** Within this many pixels of its end, a list counts as being read there. */
const nearEnd = 60;

/** A task's entries in the audit log, or without an id all of the tenant's. */
export function Timeline({ taskId = "" }: { taskId?: string }): ReactElement {
  const ofTenant = taskId === "";
  const filter = useFilter(taskId);
  const counts = useCounts(taskId);
  const keyNames = useKeyNames();
  const { number: selected, select, missing } = useSelection(taskId);
  const scroller = useRef<HTMLDivElement>(null);
  const log = useLog(filter, selected ?? "end", () => {
    const element = scroller.current;
    return !element || element.scrollHeight - element.scrollTop - element.clientHeight < nearEnd;
  });

  const entries = useMemo(() => (ofTenant ? log.entries : asItHappened(log.entries)), [ofTenant, log.entries]);
  const [shown, setShown] = useState<Entry[]>([]);
  const { listed, read } = useOpenEntry(taskId, selected, log);
  const proofs = useProofs(listed ? [listed, ...shown] : shown);
  const proof = listed && proofs.get(listed.number);
  const entry = proof?.entry ?? listed;

  const reveal = useEffectEvent(() => {
    if (selected !== undefined && !scroller.current?.querySelector(`#entry-${selected}`)) log.window.open(selected);
  });
  const revealed = useRef(selected);
  useEffect(() => {
    if (revealed.current !== selected) reveal();
    revealed.current = selected;
  }, [selected]);

  const close = (): void => {
    select(undefined);
    scroller.current?.focus({ preventScroll: true });
  };
  return (
    <>
      <Filters filter={filter} counts={counts} ofTenant={ofTenant} keyNames={keyNames} />
      {missing && (
        <Notice tone="warn" action={<Button size="small" onClick={close}>Dismiss</Button>}>
          The log has no entry of <Untrusted text={missing} mono /> here yet.
        </Notice>
      )}
      <div className={css.timeline}>
        <div className={css.main}>
          <Position log={log} counts={counts} ofTenant={ofTenant} top={shown[0]} atBottom={!log.newer && shown.at(-1) === entries.at(-1)} />
          {log.entries.length > 0 ? (
            <>
              {log.failure && (
                <Notice tone="bad" action={<Button size="small" onClick={log.failure.retry}>Try again</Button>}>
                  <Untrusted text={messageOf(log.failure.error)} />
                </Notice>
              )}
              <Rows log={log} entries={entries} scroller={scroller} proofs={proofs} keyNames={keyNames} ofTenant={ofTenant} selected={selected} onSelect={select} onShow={setShown} />
            </>
          ) : (
            <div className={css.nothing}>
              <Nothing log={log} narrowed={filter.narrowed} />
            </div>
          )}
          <ProofSummary shown={shown} proofs={proofs} onSelect={select} />
        </div>
        {selected !== undefined && (
          <Panel number={selected} entry={entry} onClose={close}>
            {entry ? (
              <EntryDetails entry={entry} proof={proof} keyNames={keyNames} ofTenant={ofTenant} />
            ) : (
              <Loaded read={read}>{() => <Empty icon={SearchX} title={`This ${ofTenant ? "log" : "task"} has no such entry`} />}</Loaded>
            )}
          </Panel>
        )}
      </div>
    </>
  );
}

/** Stands in for the rows. A search of a long log can return empty pages, and goes on from here. */
function Nothing({ log, narrowed }: { log: Log; narrowed: boolean }): ReactElement {
  const setParams = useSetParams();
  useEffect(() => log.window.extend(log.older ? "older" : "newer"));
  const clear = narrowed && <Button onClick={() => setParams(noFilter)}>Clear filters</Button>;
  if (log.failure) return <Failure error={log.failure.error} retry={log.failure.retry} />;
  if (log.busy || log.older || log.newer) return <Skeleton lines={8} />;
  if (narrowed) {
    return (
      <Empty icon={SearchX} title="No entry matches" action={clear}>
        A search finds entries that have every word. Usage records are searched only under Records.
      </Empty>
    );
  }
  return (
    <Empty icon={Route} title="Nothing has happened yet">
      Commands, requests and approvals appear here as they reach the log.
    </Empty>
  );
}
