import { type ListSandboxesResponse, type Sandbox, SandboxService } from "@gen/v1/sandbox_pb";
import { Box } from "lucide-react";
import type { ReactElement } from "react";

import { type Read, useRead } from "@/api";
import { count, Empty, Loaded, mebibytes, plural, State, Time, Untrusted } from "@/ui";

import { atLeast, Figure } from "./Figure";
import css from "./overview.module.css";
import { Line, Lines, Panel, panelLines } from "./Panel";
import { TaskName } from "./TaskName";

function useLive(): Read<ListSandboxesResponse> {
  return useRead(SandboxService.method.listSandboxes, { pageSize: 100 });
}

/** Such as `3 running, 1 paused`. */
function statesOf(sandboxes: Sandbox[]): string {
  const counts = new Map<string, number>();
  for (const { state } of sandboxes) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([state, number]) => `${number} ${state}`)
    .join(", ");
}

export function SandboxesFigure({ limit }: { limit: number | undefined }): ReactElement {
  const room = limit === undefined ? "None is running" : `Up to ${count(limit)} at a time`;
  return (
    <Figure
      label="Live sandboxes"
      icon={Box}
      href="/sandboxes"
      read={useLive()}
      show={(list) => ({ value: atLeast(list), tone: list.items.length > 0 ? "good" : undefined, note: list.items.length === 0 || list.nextPageToken ? room : statesOf(list.items) })}
    />
  );
}

export function SandboxesPanel(): ReactElement {
  return (
    <Panel title="Live sandboxes" href="/sandboxes" more="All sandboxes">
      <Loaded read={useLive()}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={Box} title="No sandbox is live">
              Each one shows here from its start to its end.
            </Empty>
          ) : (
            <Lines label="Live sandboxes">
              {items.slice(0, panelLines).map((sandbox) => (
                <Line
                  key={sandbox.id}
                  href={`/sandboxes/${sandbox.id}`}
                  title={sandbox.metadata.name ? <Untrusted text={sandbox.metadata.name} cut /> : <TaskName id={sandbox.taskId} otherwise={sandbox.id} />}
                  detail={
                    <>
                      <span>{sandbox.template.startsWith("sha256:") ? sandbox.template.slice(0, 19) : sandbox.template}</span>
                      <span>{sandbox.isolation}</span>
                      <span>
                        {plural(sandbox.cpus, "CPU")}, {mebibytes(sandbox.memoryMib)}
                      </span>
                    </>
                  }
                >
                  <State state={sandbox.state} />
                  <span className={css.when}>
                    <Time at={sandbox.createdAt} />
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
