import type { Run } from "@gen/v1/run_pb";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import type { ReactElement } from "react";

import { Badge, Row, State } from "@/ui";

export function SandboxState({ sandbox: { state, ending, idle } }: { sandbox: Sandbox }): ReactElement {
  return <State state={state === "ended" ? ending || state : state}>{state === "paused" && idle ? "Idle" : undefined}</State>;
}

export function Isolation({ sandbox }: { sandbox: Sandbox }): ReactElement {
  return (
    <Row nowrap>
      {sandbox.isolation}
      {sandbox.emulated && (
        <Badge tone="warn" title="Its processor is emulated, which is slow and not a boundary to rely on">
          Emulated
        </Badge>
      )}
    </Row>
  );
}

export function RunEnding({ run: { state, ending, exitCode } }: { run: Run }): ReactElement {
  if (ending !== "exited") return <State state={ending || state} tone={state === "running" ? "accent" : undefined} />;
  return <State state={exitCode === 0 ? "ok" : "failed"}>Exit {exitCode}</State>;
}
