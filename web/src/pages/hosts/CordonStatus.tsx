import type { Cordon, Host } from "@gen/v1/fleet_pb";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { ReactElement, ReactNode } from "react";

import { Card, count, Meter, Notice, plural, Stack, Time, Untrusted, useNow } from "@/ui";

import css from "./hosts.module.css";
import { tally } from "./outlooks";

function Prospect({ host, cordon }: { host: Host; cordon: Cordon }): ReactNode {
  const now = useNow();
  const { movable, fixed } = tally(host);
  const left = `${plural(fixed, "sandbox", "sandboxes")} cannot be moved`;
  if (host.down) return cordon.state === "drained" ? "It held nothing when it stopped." : "The drain goes on when the host is back.";
  if (cordon.state === "drained") return "It holds nothing, and can be stopped. It stays cordoned until you uncordon it.";
  if (fixed === 0) return movable > 0 ? `Moving ${plural(movable, "sandbox", "sandboxes")} to other hosts.` : "Waiting for the host to hand over the last results.";
  if (!cordon.deadline) return `${left}. With no deadline, the drain waits until ${fixed === 1 ? "it ends" : "they end"}.`;
  if (timestampMs(cordon.deadline) <= now) return `${left}, and the deadline has passed.`;
  return (
    <>
      {left}, and will be killed in{" "}
      <strong>
        <Time at={cordon.deadline} as="left" />
      </strong>
      .
    </>
  );
}

/** Why a host is out of service, and how far its drain is. */
export function CordonStatus({ host, cordon }: { host: Host; cordon: Cordon }): ReactElement {
  const comment = cordon.comment && (
    <>
      {" · "}
      <Untrusted text={cordon.comment} />
    </>
  );
  if (!cordon.confirmed && !host.down) {
    return (
      <Notice tone="bad" title="The host has not confirmed its cordon">
        It may still take sandboxes, and a drain waits. It is being told again each second.
      </Notice>
    );
  }
  if (!cordon.drainStartedAt) {
    return (
      <Notice tone="warn" title={<>Cordoned <Time at={cordon.since} />{comment}</>}>
        It takes no new sandbox. {!host.down && "Those that it has go on."}
      </Notice>
    );
  }
  const [done, drained] = [cordon.moved + cordon.paused + cordon.ended + cordon.killed, cordon.state === "drained"];
  const figures = { Remaining: cordon.remaining, Moved: cordon.moved, "Paused on no host": cordon.paused, Ended: cordon.ended, Killed: cordon.killed };
  return (
    <Card title={drained ? "Drained" : "Draining"} description={<>{drained ? "Finished" : "Began"} <Time at={cordon.drainedAt ?? cordon.drainStartedAt} />{comment}</>}>
      <Stack gap={3}>
        <p>
          <Prospect host={host} cordon={cordon} />
        </p>
        <Meter label="Drain progress" value={drained ? 1 : done} max={drained ? 1 : done + cordon.remaining} tone={drained ? "good" : "accent"} />
        <dl className={css.figures} aria-live="polite">
          {Object.entries(figures).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{count(value)}</dd>
            </div>
          ))}
        </dl>
        {cordon.paused > 0 && <p className="muted small">A paused sandbox goes on as soon as a host takes it.</p>}
      </Stack>
    </Card>
  );
}
