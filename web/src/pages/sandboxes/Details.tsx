import { durationMs } from "@bufbuild/protobuf/wkt";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import type { Task } from "@gen/v1/task_pb";
import type { ReactElement } from "react";

import { Card, count, duration, Facts, Grid, Id, mebibytes, sentence, Time, Untrusted } from "@/ui";

import { Isolation } from "./Badges";
import css from "./Sandboxes.module.css";

export function Details({ sandbox, task }: { sandbox: Sandbox; task: Task }): ReactElement {
  const metadata = Object.entries(sandbox.metadata).sort(([a], [b]) => a.localeCompare(b));
  return (
    <>
      <Grid min={380}>
        <Card title="Life">
          <Facts
            items={[
              ["Id", <Id id={sandbox.id} whole copy />],
              ["Task", <Id id={task.id} href={`/tasks/${task.id}`} whole copy />],
              ["Task's key", <Id id={task.keyId} whole copy />],
              ["Tool call", sandbox.callId && <Id id={sandbox.callId} whole copy />],
              ["Approval", sandbox.approvalId && <Id id={sandbox.approvalId} href={`/approvals/${sandbox.approvalId}`} whole />],
              ["From snapshot", sandbox.snapshotId && <Id id={sandbox.snapshotId} whole copy />],
              ["Created", <Time at={sandbox.createdAt} as="date" />],
              ["Paused", sandbox.pausedAt && <Time at={sandbox.pausedAt} as="date" />],
              sandbox.endedAt ? [sentence(sandbox.ending || "ended"), <Time at={sandbox.endedAt} as="date" />] : ["Expires", sandbox.expiresAt && <Time at={sandbox.expiresAt} as="date" />],
              ["On expiry", sandbox.onExpiry === "pause" ? "It pauses" : "It ends"],
              ["When idle", sandbox.idlePause?.seconds ? `It pauses after ${duration(durationMs(sandbox.idlePause))}` : "It keeps running"],
            ]}
          />
        </Card>
        <Card title="Machine">
          <Facts
            items={[
              ["Isolation", <Isolation sandbox={sandbox} />],
              ["Trust", sandbox.trust],
              ["Template", <Untrusted text={sandbox.template} />],
              ["Digest", sandbox.templateDigest && <span className="mono">{sandbox.templateDigest}</span>],
              ["Host", sandbox.hostId && <Id id={sandbox.hostId} whole />],
              ["Start", sandbox.hostId && (sandbox.warm ? "From a warm pool" : "Cold")],
              ["Disk", sandbox.diskMib ? mebibytes(sandbox.diskMib) : "None: its files are in memory"],
              ["Processes", `At most ${count(sandbox.maxProcesses)}`],
              ["Working folder", sandbox.cwd && <Untrusted text={sandbox.cwd} mono />],
              ["Volumes", sandbox.volumes.map(({ name, readOnly }) => (readOnly ? `${name} (read-only)` : name)).join(", ")],
            ]}
          />
        </Card>
      </Grid>
      {metadata.length > 0 && (
        <Card title="Metadata" description="Notes from whoever made it.">
          <ul className={css.metadata}>
            {metadata.map(([name, value]) => (
              <li key={name} className="mono">
                <span className="muted"><Untrusted text={name} />=</span>
                <Untrusted text={value} />
              </li>
            ))}
          </ul>
        </Card>
      )}
    </>
  );
}
