import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import type { Task } from "@gen/v1/task_pb";
import { type ReactElement, type ReactNode, useState } from "react";
import { Link } from "wouter";

import { Button, bytes, duration, Id, mebibytes, Meter, Time, Untrusted, useNow } from "@/ui";

import type { Access } from "./access";
import { Extend } from "./Actions";
import { Isolation } from "./Badges";
import { cpuCount, type Use } from "./samples";
import css from "./Sandboxes.module.css";

const soonMs = 2 * 60_000;

/** What someone on call wants to know of a sandbox, whichever tab is open. */
export function Summary({ sandbox, task, access, use }: { sandbox: Sandbox; task: Task; access: Access; use: Use | undefined }): ReactElement {
  const now = sandbox.state === "running" ? use : undefined;
  return (
    <dl className={css.summary}>
      <Figure name="Task">
        {task.name ? <Link href={`/tasks/${task.id}`}><Untrusted text={task.name} cut /></Link> : <Id id={task.id} href={`/tasks/${task.id}`} />}
      </Figure>
      <Figure name="Template"><Untrusted text={sandbox.template} cut /></Figure>
      <Figure name="Isolation"><Isolation sandbox={sandbox} /></Figure>
      <Life sandbox={sandbox} access={access} />
      <Figure name="CPUs" meter={now && <Meter label="CPU in use" value={now.cpus} max={sandbox.cpus} />}>
        {now ? <span>{cpuCount(now.cpus)} <span className="muted">of {sandbox.cpus}</span></span> : sandbox.cpus}
      </Figure>
      <Figure name="Memory" meter={now && <Meter label="Memory in use" value={now.memory} max={sandbox.memoryMib * 2 ** 20} />}>
        {now ? <span>{bytes(now.memory)} <span className="muted">of {mebibytes(sandbox.memoryMib)}</span></span> : mebibytes(sandbox.memoryMib)}
      </Figure>
    </dl>
  );
}

function Figure({ name, meter, children }: { name: string; meter?: ReactNode; children: ReactNode }): ReactElement {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
      {meter && <dd className={css.gauge}>{meter}</dd>}
    </div>
  );
}

function Life({ sandbox, access }: { sandbox: Sandbox; access: Access }): ReactElement {
  const now = useNow();
  const [extending, setExtending] = useState(false);
  const { state, createdAt, endedAt, expiresAt } = sandbox;
  if (endedAt && createdAt) return <Figure name="Lasted">{duration(timestampMs(endedAt) - timestampMs(createdAt))}</Figure>;
  if (!expiresAt || state === "starting") return <Figure name="Created"><Time at={createdAt} /></Figure>;
  if (state !== "running") return <Figure name="Kept for"><Time at={expiresAt} as="left" /></Figure>;
  return (
    <Figure name={sandbox.onExpiry === "pause" ? "Pauses in" : "Time left"}>
      <span className={timestampMs(expiresAt) - now < soonMs ? css.soon : undefined}>
        <Time at={expiresAt} as="left" />
      </span>
      {access.acts && (
        <Button size="small" onClick={() => setExtending(true)}>
          Extend
        </Button>
      )}
      {extending && <Extend sandbox={sandbox} onClose={() => setExtending(false)} />}
    </Figure>
  );
}
