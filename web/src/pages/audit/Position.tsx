import { timestampDate } from "@bufbuild/protobuf/wkt";
import type { Entry } from "@gen/v1/audit_pb";
import { ArrowDownToLine, ArrowUpToLine } from "lucide-react";
import { type ReactElement, useEffect, useEffectEvent, useState } from "react";

import { Button, count, plural, Spinner, State, useKeys } from "@/ui";

import type { Place } from "./logWindow";
import css from "./Timeline.module.css";
import type { Counts } from "./useCounts";
import type { Log } from "./useLog";

const steps = 1000;
/** The slider is dragged through many places, and only the last is wanted. */
const restMs = 120;
const day = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric", month: "short", year: "numeric" });

interface Props {
  log: Log;
  /** A task's. Without them the timeline is the whole log's. */
  counts: Counts | undefined;
  ofTenant: boolean;
  /** The first entry on the screen. */
  top: Entry | undefined;
  atBottom: boolean;
}

/** Where in its log a timeline is, and the ways to get elsewhere. */
export function Position({ log, counts, ofTenant, top, atBottom }: Props): ReactElement {
  const size = Math.max(Number(log.opened?.logSize ?? 0n), Number(log.entries.at(-1)?.number ?? -1n) + 1);
  const [first, last, total] = ofTenant ? [0, size - 1, size] : [Number(counts?.first ?? 0n), Number(counts?.last ?? 0n), counts?.total ?? 0];
  // The thumb stays where it was put until the log has been opened anew.
  const [dragged, setDragged] = useState<{ step: number; from: Log["opened"] }>();
  const go = (place: Place): void => log.window.open(place);
  const land = useEffectEvent((step: number) => go(step === 0 ? "start" : step === steps ? "end" : BigInt(Math.round(first + ((last - first) * step) / steps))));
  useEffect(() => {
    const timer = dragged && setTimeout(() => land(dragged.step), restMs);
    return () => clearTimeout(timer);
  }, [dragged]);
  useKeys({ Home: () => go("start"), End: () => go("end") });

  const reached = atBottom || !top || last <= first ? steps : Math.round((steps * (Number(top.number) - first)) / (last - first));
  return (
    <div className={css.position}>
      <strong className="nowrap">{top?.time && day.format(timestampDate(top.time))}</strong>
      {total > 0 && <span className={css.total}>{counts?.more ? `over ${count(total)} entries` : plural(total, "entry", "entries")}</span>}
      <span className={css.slider}>
        {(log.older || log.newer) && last > first && (
          <input
            type="range"
            aria-label="Place in the log"
            max={steps}
            value={dragged && dragged.from === log.opened ? dragged.step : reached}
            onChange={(event) => setDragged({ step: event.target.valueAsNumber, from: log.opened })}
          />
        )}
      </span>
      <span className={css.busy}>{log.busy && <Spinner />}</span>
      <span role="status">
        {log.tail === "live" && <State state="running">Live</State>}
        {log.tail === "lost" && <State state="waiting">Reconnecting</State>}
      </span>
      <Button size="small" variant="quiet" icon={ArrowUpToLine} label="Go to the start" onClick={() => go("start")} />
      <Button size="small" variant="quiet" icon={ArrowDownToLine} label="Go to the latest" onClick={() => go("end")} />
    </div>
  );
}
