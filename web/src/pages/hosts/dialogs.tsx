import { FleetService, type Host } from "@gen/v1/fleet_pb";
import { type ReactElement, type ReactNode, useState } from "react";

import { useChange, useRead } from "@/api";
import { Facts, Field, FormDialog, Input, Notice, plural, Select, Time } from "@/ui";

import { tally } from "./outlooks";

interface Props {
  host: Host;
  onClose: () => void;
}

/** In seconds. */
const deadlines = [
  ["", "Never: wait until they end"],
  ["300", "In 5 minutes"],
  ["900", "In 15 minutes"],
  ["3600", "In 1 hour"],
  ["14400", "In 4 hours"],
  ["86400", "In 24 hours"],
  ["0", "At once"],
] as const;

const sandboxes = (number: number): string => plural(number, "sandbox", "sandboxes");

/** Warns if a host is the last in service, or the last with an isolation. */
function LastHost({ host, children }: { host: Host; children?: ReactNode }): ReactNode {
  const others = useRead(FleetService.method.listHosts, {}).data?.items.filter((each) => each.id !== host.id && !each.cordon);
  const lost = host.isolations.filter((isolation) => others?.every((each) => !each.isolations.includes(isolation)));
  return (
    lost.length > 0 && (
      <Notice tone="warn" title={others?.length ? `No other host in service offers ${lost.join(" or ")}` : "No other host is in service"}>
        {others?.length ? "Such sandboxes are" : "Every new sandbox is"} refused until one is. {children}
      </Notice>
    )
  );
}

function Comment({ value, onValue }: { value: string; onValue: (value: string) => void }): ReactElement {
  return (
    <Field label="Comment" optional hint="For other operators and the audit log.">
      <Input value={value} onValue={onValue} maxLength={256} placeholder="Kernel upgrade" />
    </Field>
  );
}

export function CordonDialog({ host, onClose }: Props): ReactElement {
  const [comment, setComment] = useState("");
  const cordon = useChange(FleetService.method.cordonHost);
  return (
    <FormDialog
      title={`Cordon ${host.id}`}
      description="It takes no new sandbox, and empties its warm pools. Its sandboxes go on."
      action="Cordon host"
      onClose={onClose}
      onSubmit={() => cordon.mutateAsync({ host: host.id, comment })}
    >
      <LastHost host={host} />
      <Comment value={comment} onValue={setComment} />
    </FormDialog>
  );
}

export function DrainDialog({ host, onClose }: Props): ReactElement {
  const [comment, setComment] = useState(host.cordon?.comment ?? "");
  const [seconds, setSeconds] = useState("");
  const drain = useChange(FleetService.method.drainHost);
  const { movable, fixed } = tally(host);
  const begun = host.cordon?.state === "draining";
  const deadline = host.cordon?.deadline;
  return (
    <FormDialog
      title={begun ? "Change the deadline" : `Drain ${host.id}`}
      description={begun ? undefined : "This cordons the host, and moves what it can to other hosts."}
      action={seconds === "0" && fixed > 0 ? `Drain and kill ${sandboxes(fixed)}` : !begun ? "Drain host" : seconds ? "Set deadline" : "Have no deadline"}
      variant={seconds && fixed > 0 ? "destroy" : "primary"}
      onClose={onClose}
      onSubmit={() => drain.mutateAsync({ host: host.id, comment, killAfter: seconds ? { seconds: BigInt(seconds) } : undefined })}
    >
      {!begun && <LastHost host={host}>{movable > 0 && "Those that are moved stay paused until then."}</LastHost>}
      <Facts
        items={[
          ["Can move", movable > 0 ? `${sandboxes(movable)}, with memory, volumes and running commands. Open connections are cut.` : "None"],
          ["Cannot move", fixed > 0 ? sandboxes(fixed) : "None"],
          ["Deadline now", deadline && <Time at={deadline} as="date" />],
        ]}
      />
      <Field label="Kill what cannot move" hint="Process sandboxes, one-off runs and approved tool calls. No other is ever killed.">
        <Select value={seconds} onValue={setSeconds} options={deadlines} />
      </Field>
      <Comment value={comment} onValue={setComment} />
    </FormDialog>
  );
}
