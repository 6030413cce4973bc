import { timestampMs } from "@bufbuild/protobuf/wkt";
import { AuditService, type Entry, type ListEntriesResponse } from "@gen/v1/audit_pb";
import { PolicyService } from "@gen/v1/policy_pb";
import { Ban } from "lucide-react";
import { lazy, type ReactElement, Suspense, useState } from "react";

import { type Read, useCan, useRead } from "@/api";
import { Badge, Button, count, Empty, Loaded, plural, Time, Untrusted } from "@/ui";

import { Figure } from "./Figure";
import css from "./overview.module.css";
import { Line, Lines, Panel, panelLines } from "./Panel";
import { TaskName } from "./TaskName";

const AllowDenied = lazy(async () => ({ default: (await import("../policies/AllowDenied")).AllowDenied }));

const dayMs = 86_400_000;
const allDenials = "/audit?kind=denials";

// Egress's decisions go only to the log, a moment later, so no event tells of them.
function useDenials(): Read<ListEntriesResponse> {
  return useRead(AuditService.method.listEntries, { type: "egress.denied", newestFirst: true, pageSize: 100 }, { every: 3000 });
}

function repeatsOf(entries: Entry[]): number {
  return entries.reduce((total, { details }) => total + Number(details.count ?? 1), 0);
}

/** What was asked for, as far as the entry kept it. */
function targetOf({ details: { method, host, port, path = "" } }: Entry): string {
  if (!host) return "Several hosts";
  const address = !port || (method && ["80", "443"].includes(port)) ? host : `${host}:${port}`;
  return method ? `${method} ${address}${path}` : address;
}

/** The usual reason repeats the request, which is shown beside it. */
function reasonOf({ details: { reason = "" } }: Entry): string {
  return reason.startsWith("no rule allows ") ? "no rule allows it" : reason || "too many to list";
}

/** Puts together the entries in which one task asked for the same thing, keeping their order. */
function folded(entries: Entry[]): { latest: Entry; all: Entry[] }[] {
  const groups = new Map<string, { latest: Entry; all: Entry[] }>();
  for (const entry of entries.filter(({ dropped }) => !dropped)) {
    const key = `${entry.taskId} ${targetOf(entry)}`;
    const group = groups.get(key) ?? { latest: entry, all: [] };
    group.all.push(entry);
    groups.set(key, group);
  }
  return [...groups.values()];
}

export function DenialsFigure(): ReactElement {
  return (
    <Figure
      label="Denials in 24 hours"
      icon={Ban}
      href={allDenials}
      read={useDenials()}
      show={({ items, nextPageToken }) => {
        const recent = items.filter(({ time }) => time && timestampMs(time) > Date.now() - dayMs);
        if (recent.length === 0) return { value: "0", note: "No request was refused" };
        const partial = nextPageToken !== "" && recent.length === items.length;
        const hosts = plural(new Set(recent.map(({ details }) => details.host)).size, "host");
        const tasks = plural(new Set(recent.map(({ taskId }) => taskId)).size, "task");
        return { value: count(repeatsOf(recent)) + (partial ? "+" : ""), tone: "bad", note: `${partial ? "At least " : ""}${hosts}, ${tasks}` };
      }}
    />
  );
}

export function DenialsPanel(): ReactElement {
  // It is kept here, since newer denials can push its line out of the list.
  const [allowing, setAllowing] = useState<Entry>();
  const { host = "", port = "0", method = "", path = "", protocol = "" } = allowing?.details ?? {};
  return (
    <Panel title="Recent denials" href={allDenials} more="All denials">
      <Loaded read={useDenials()}>
        {({ items }) => {
          const groups = folded(items).slice(0, panelLines);
          return groups.length === 0 ? (
            <Empty icon={Ban} title="Nothing was denied">
              A request that its task's policy does not allow shows here.
            </Empty>
          ) : (
            <Lines label="Recent denials">
              {groups.map(({ latest, all }) => (
                <DenialLine key={latest.taskId + targetOf(latest)} entry={latest} repeats={repeatsOf(all)} onAllow={() => setAllowing(latest)} />
              ))}
            </Lines>
          );
        }}
      </Loaded>
      {allowing && (
        <Suspense>
          <AllowDenied taskId={allowing.taskId} sandboxId={allowing.sandboxId} port={Number(port)} {...{ host, method, path, protocol }} onClose={() => setAllowing(undefined)} />
        </Suspense>
      )}
    </Panel>
  );
}

function DenialLine({ entry, repeats, onAllow }: { entry: Entry; repeats: number; onAllow: () => void }): ReactElement {
  const applies = useCan(PolicyService.method.applyPolicy);
  const detail = (
    <>
      <TaskName id={entry.taskId} />
      <Untrusted text={reasonOf(entry)} cut />
    </>
  );
  return (
    <Line href={`${entry.taskId ? `/tasks/${entry.taskId}` : "/audit"}?entry=${entry.number}`} title={<Untrusted text={targetOf(entry)} mono cut />} detail={detail}>
      {repeats > 1 && <Badge title={`Denied ${count(repeats)} times`}>×{count(repeats)}</Badge>}
      <span className={css.when}>
        <Time at={entry.time} />
      </span>
      {applies && entry.taskId && entry.details.host && !entry.details.approval && (
        <span className={css.wide}>
          <Button size="small" onClick={onAllow}>
            Allow…
          </Button>
        </span>
      )}
    </Line>
  );
}
