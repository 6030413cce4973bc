import type { Runtime } from "@gen/v1/fleet_pb";
import type { ReactElement } from "react";

import { Card, Row, State, Untrusted } from "@/ui";

import css from "./hosts.module.css";

function Offer({ runtime }: { runtime: Runtime }): ReactElement {
  if (runtime.unavailable) return <State state="unavailable" />;
  return runtime.emulated ? <State state="emulated" tone="warn" /> : <State state="ready" />;
}

export function Runtimes({ runtimes }: { runtimes: Runtime[] }): ReactElement {
  return (
    <Card flush title="Runtimes">
      <ul className={css.runtimes}>
        {runtimes.map((runtime) => (
          <li key={runtime.isolation}>
            <Row justify="space-between">
              <strong>{runtime.isolation}</strong>
              <Offer runtime={runtime} />
            </Row>
            <p className="muted">
              <Untrusted text={runtime.unavailable ? `Not offered: ${runtime.unavailable}` : `By ${runtime.program}. Snapshots hold ${runtime.preserves.join(" and ")}.`} />
              {runtime.emulated && " An emulated processor is slow, and not a boundary to rely on."}
            </p>
          </li>
        ))}
      </ul>
    </Card>
  );
}
