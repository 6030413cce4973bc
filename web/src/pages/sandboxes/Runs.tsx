import { timestampMs } from "@bufbuild/protobuf/wkt";
import { type Run, RunService } from "@gen/v1/run_pb";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import { EyeOff, ListChecks, ShieldX, SquareTerminal } from "lucide-react";
import type { ReactElement } from "react";

import { useList } from "@/api";
import { Badge, Card, type Column, commandLine, duration, Empty, ListTable, plural, Row, Time, Untrusted, useNow, useParam } from "@/ui";

import type { Access } from "./access";
import { RunEnding } from "./Badges";
import { RunDialog } from "./RunDialog";
import { isShell } from "./shells";

const columns: Column<Run>[] = [
  { name: "Command", grow: true, cell: (run) => <Untrusted text={commandLine(run.command)} cut mono /> },
  { name: "Notes", wide: true, cell: (run) => <Notes run={run} /> },
  { name: "Ending", cell: (run) => <RunEnding run={run} /> },
  { name: "Took", wide: true, right: true, cell: (run) => <span className="muted"><Took run={run} /></span> },
  { name: "Started", right: true, cell: (run) => <span className="muted"><Time at={run.createdAt} /></span> },
];

export function Runs({ sandbox, access }: { sandbox: Sandbox; access: Access }): ReactElement {
  const list = useList(RunService.method.listRuns, { sandboxId: sandbox.id, pageSize: 50 });
  const [runId, setRunId] = useParam("run");
  const empty = (
    <Empty icon={ListChecks} title={sandbox.endedAt ? "It ran no commands" : "No commands yet"}>
      Each command that runs in this sandbox is listed here, with how it ended.
    </Empty>
  );
  return (
    <Card flush>
      <ListTable label="Runs" list={list} columns={columns} rowKey={({ id }) => id} href={({ id }) => `/sandboxes/${sandbox.id}/runs?run=${id}`} empty={empty} />
      {runId && <RunDialog id={runId} access={access} onClose={() => setRunId("")} />}
    </Card>
  );
}

function Notes({ run }: { run: Run }): ReactElement {
  return (
    <Row nowrap gap={1}>
      {isShell(run) && <Badge icon={SquareTerminal}>Shell</Badge>}
      {run.denials.length > 0 && <Badge tone="bad" icon={ShieldX}>{plural(run.denials.length, "denial")}</Badge>}
      {run.limitsHit.map((limit) => <Badge key={limit} tone="warn">At its {limit} limit</Badge>)}
      {run.withheld && <Badge icon={EyeOff}>Withheld</Badge>}
    </Row>
  );
}

function Took({ run: { createdAt, finishedAt } }: { run: Run }): string {
  const now = useNow();
  if (!createdAt) return "";
  const start = timestampMs(createdAt);
  return duration(finishedAt ? timestampMs(finishedAt) - start : Math.max(1000, now - start + (start % 1000)));
}
