import { timestampDate } from "@bufbuild/protobuf/wkt";
import type { Entry } from "@gen/v1/audit_pb";
import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, memo, type ReactElement, type RefObject, useCallback, useEffect, useEffectEvent, useLayoutEffect, useRef, useState } from "react";

import { Badge, classes, count, shortId, Untrusted, useKeys, useMedia } from "@/ui";

import { Moment } from "./Moment";
import type { Proof } from "./proof";
import { ProofMark } from "./ProofMark";
import css from "./Timeline.module.css";
import type { Log } from "./useLog";
import type { Proofs } from "./useProofs";
import { describe } from "./wording";

/** A further page is fetched when the screen comes this close to the last row that is held. */
const rowsAhead = 25;

interface Props {
  log: Log;
  /** The log's, in the order in which they are shown. */
  entries: Entry[];
  scroller: RefObject<HTMLDivElement | null>;
  proofs: Proofs;
  keyNames: ReadonlyMap<string, string>;
  /** Name each entry's task and key. */
  ofTenant: boolean;
  selected: bigint | undefined;
  onSelect: (number: bigint) => void;
  /** Tells which entries are on the screen. */
  onShow: (entries: Entry[]) => void;
}

/** The entries that are held, of which only those near the screen are rendered. */
export function Rows({ log, entries, scroller, proofs, keyNames, ofTenant, selected, onSelect, onShow }: Props): ReactElement {
  const { opened } = log;
  const height = useMedia("(width < 640px)") ? 56 : 38;
  const list = useVirtualizer({
    count: entries.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => height,
    getItemKey: useCallback((index: number) => Number(entries[index]?.number), [entries]),
    overscan: 6,
    anchorTo: "end",
  });
  const rescale = useEffectEvent(() => {
    const [firstShown, atEnd] = [list.range?.startIndex ?? 0, list.isAtEnd(height)];
    list.measure();
    requestAnimationFrame(() => scroller.current?.scrollTo({ top: (atEnd ? entries.length : firstShown) * height }));
  });
  const measuredWith = useRef(height);
  useLayoutEffect(() => {
    if (measuredWith.current !== height) rescale();
    measuredWith.current = height;
  }, [height]);

  // The virtualiser would follow only a new last entry, and one that was logged late is not the last.
  const keepUp = useEffectEvent(() => log.followed && scroller.current?.scrollTo({ top: entries.length * height }));
  useLayoutEffect(() => void keepUp(), [entries]);

  const settle = useEffectEvent(() => {
    const element = scroller.current;
    if (!element || !opened) return;
    const { at } = opened;
    const target = at === "start" ? entries[0] : at === "end" ? undefined : log.entries.find(({ number }) => number >= at);
    const index = target ? entries.indexOf(target) : -1;
    element.scrollTop = index < 0 ? element.scrollHeight : index * height - (at === selected ? element.clientHeight / 3 : 0);
  });
  useLayoutEffect(() => settle(), [opened]);

  const { startIndex = 0, endIndex = -1 } = list.range ?? {};
  const show = useEffectEvent(onShow);
  useEffect(() => {
    show(entries.slice(startIndex, endIndex + 1));
    return () => show([]);
  }, [entries, startIndex, endIndex]);
  useEffect(() => {
    const element = scroller.current;
    if (!element) return;
    if (log.newer && element.scrollHeight - element.scrollTop - element.clientHeight < rowsAhead * height) log.window.extend("newer");
    else if (element.scrollTop < rowsAhead * height) log.window.extend("older");
  });

  const [moved, setMoved] = useState<bigint>();
  const cursor = selected ?? moved;
  const move = (step: 1 | -1): void => {
    const at = entries.findIndex((entry) => entry.number === cursor);
    const index = at >= Math.max(0, startIndex - 1) && at <= endIndex + 1 ? at + step : step === 1 ? startIndex : endIndex;
    const next = entries[index];
    scroller.current?.focus({ preventScroll: true });
    if (!next) return;
    list.scrollToIndex(index);
    setMoved(next.number);
    if (selected !== undefined) onSelect(next.number);
  };
  useKeys({ j: () => move(1), k: () => move(-1) });
  const press = (event: KeyboardEvent): void => {
    if (event.key === "ArrowDown" || event.key === "ArrowUp") move(event.key === "ArrowDown" ? 1 : -1);
    else if (event.key === "Enter" && cursor !== undefined) onSelect(cursor);
    else return;
    event.preventDefault();
  };

  const rows = list.getVirtualItems().flatMap(({ index, start }) => entries.slice(index, index + 1).map((entry) => ({ entry, start, newDay: startsDay(entry, entries[index - 1]) })));
  return (
    <div
      ref={scroller}
      className={css.scroller}
      role="listbox"
      aria-label="Timeline"
      aria-busy={log.busy === "opening"}
      aria-activedescendant={rows.some(({ entry }) => entry.number === cursor) ? `entry-${cursor}` : undefined}
      tabIndex={0}
      onKeyDown={press}
    >
      <div className={css.rows} style={{ height: list.getTotalSize() }}>
        {rows.map(({ entry, start, newDay }) => (
          <div
            key={entry.number}
            id={`entry-${entry.number}`}
            role="option"
            aria-selected={entry.number === selected}
            className={classes(css.row, newDay && css.newDay, entry.number === cursor && css.cursor)}
            style={{ top: start, height }}
            onClick={() => {
              setMoved(entry.number);
              onSelect(entry.number);
            }}
          >
            <EntryLine listed={entry} newDay={newDay} proof={proofs.get(entry.number)} keyNames={keyNames} ofTenant={ofTenant} />
          </div>
        ))}
      </div>
    </div>
  );
}

const day = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });
const dayOf = ({ time }: Entry): string => (time ? day.format(timestampDate(time)) : "");

function startsDay(entry: Entry, before: Entry | undefined): boolean {
  return before !== undefined && dayOf(before) !== dayOf(entry);
}

interface LineProps extends Pick<Props, "keyNames" | "ofTenant"> {
  listed: Entry;
  proof: Proof | undefined;
  newDay: boolean;
}

const decisions = ["approval.approved", "approval.supported", "approval.denied", "artifact.promoted", "artifact.rejected", "task.stopped", "task.policy_changed"];

const EntryLine = memo(function EntryLine({ listed, proof, newDay, keyNames, ofTenant }: LineProps) {
  const entry = proof?.entry ?? listed;
  const repeats = Number(entry.details.count);
  const actor = (ofTenant || decisions.includes(entry.type)) && entry.keyId && (keyNames.get(entry.keyId) ?? shortId(entry.keyId));
  return (
    <Moment at={entry.time} wording={describe(entry)}>
      {newDay && <Badge>{dayOf(entry)}</Badge>}
      {repeats > 1 && <Badge>×{count(repeats)}</Badge>}
      {actor && (
        <span className={css.aside}>
          <Untrusted text={actor} cut />
        </span>
      )}
      {ofTenant && <span className={classes(css.aside, css.task, "mono")}>{shortId(entry.taskId)}</span>}
      <ProofMark proof={proof} />
    </Moment>
  );
});
