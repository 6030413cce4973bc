import type { Host, Runtime } from "@gen/v1/fleet_pb";
import type { ReactElement } from "react";

import { Badge, Row, State } from "@/ui";

import { troubleOf } from "./health";

export function HostState({ host }: { host: Host }): ReactElement {
  const trouble = troubleOf(host);
  return (
    <Row gap={1} nowrap>
      {host.cordon && <State state={host.cordon.state} />}
      {host.cordon && !host.cordon.confirmed && !host.down && <Badge tone="bad">Unconfirmed</Badge>}
      {trouble && <State state={trouble.title} tone={trouble.tone} />}
      {!host.cordon && !trouble && <State state="in_service" tone="good" />}
    </Row>
  );
}

export function Isolation({ runtime }: { runtime: Runtime }): ReactElement {
  if (runtime.unavailable) {
    return (
      <s className="muted" title={runtime.unavailable}>
        {runtime.isolation}
        <span className="unseen"> is unavailable</span>
      </s>
    );
  }
  return runtime.emulated ? <Badge tone="warn">{runtime.isolation} (emulated)</Badge> : <Badge>{runtime.isolation}</Badge>;
}
