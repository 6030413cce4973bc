import { type Run, RunService } from "@gen/v1/run_pb";
import { SquareTerminal } from "lucide-react";
import type { ReactElement } from "react";

import { useRead } from "@/api";
import { commandLine, Empty, Loaded, State, Time, Untrusted } from "@/ui";

import css from "./overview.module.css";
import { Line, Lines, Panel, panelLines } from "./Panel";
import { TaskName } from "./TaskName";

export function RunsPanel(): ReactElement {
  const read = useRead(RunService.method.listRuns, { pageSize: panelLines });
  return (
    <Panel title="Recent runs" href="/tasks" more="All tasks">
      <Loaded read={read}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={SquareTerminal} title="No runs yet">
              The latest commands show here, with how they ended.
            </Empty>
          ) : (
            <Lines label="Recent runs">
              {items.map((run) => (
                <Line key={run.id} href={`/sandboxes/${run.sandboxId}/runs?run=${run.id}`} title={<Untrusted text={commandLine(run.command)} mono cut />} detail={<TaskName id={run.taskId} />}>
                  <Outcome run={run} />
                  <span className={css.when}>
                    <Time at={run.createdAt} />
                  </span>
                </Line>
              ))}
            </Lines>
          )
        }
      </Loaded>
    </Panel>
  );
}

export function Outcome({ run }: { run: Run }): ReactElement {
  if (run.ending !== "exited") return <State state={run.ending || run.state} />;
  return (
    <State state={run.ending} tone={run.exitCode === 0 ? "good" : "bad"}>
      Exit {run.exitCode}
    </State>
  );
}
