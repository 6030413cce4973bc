import { timestampMs } from "@bufbuild/protobuf/wkt";
import { type Sandbox, SandboxService } from "@gen/v1/sandbox_pb";
import { GitFork, Pause, Play, Route, X } from "lucide-react";
import { type ReactElement, useState } from "react";
import { useLocation } from "wouter";

import { useChange } from "@/api";
import { Button, Confirm, Field, FormDialog, Grid, Input, LinkButton, plural, Row, Time, toast, toastError } from "@/ui";

import type { Access } from "./access";
import { LifetimeField, useLifetime } from "./Lifetime";
import css from "./Sandboxes.module.css";

interface DialogProps {
  sandbox: Sandbox;
  onClose: () => void;
}

export function Actions({ sandbox, access }: { sandbox: Sandbox; access: Access }): ReactElement {
  const [dialog, setDialog] = useState<"fork" | "kill">();
  const pause = useChange(SandboxService.method.pauseSandbox);
  const resume = useChange(SandboxService.method.resumeSandbox);
  const { id, state } = sandbox;
  const acts = access.acts && !sandbox.endedAt && state !== "denied";
  const resumes = state === "paused" || state === "resuming";
  const forks = state !== "waiting" && !sandbox.callId && sandbox.volumes.length === 0;
  const close = (): void => setDialog(undefined);
  return (
    <Row className={css.actions}>
      <LinkButton href={`/tasks/${sandbox.taskId}`} icon={Route}>
        Trajectory
      </LinkButton>
      {acts && state !== "waiting" && state !== "starting" && (
        <Button
          icon={resumes ? Play : Pause}
          variant={resumes ? "primary" : undefined}
          busy={pause.isPending || resume.isPending || state === "pausing" || state === "resuming"}
          onClick={() => (resumes ? resume : pause).mutate({ id }, { onError: toastError })}
        >
          {resumes ? "Resume" : "Pause"}
        </Button>
      )}
      {acts && forks && (
        <Button icon={GitFork} disabled={state !== "running" && !sandbox.idle} onClick={() => setDialog("fork")}>
          Fork
        </Button>
      )}
      {acts && (
        <Button variant="danger" icon={X} onClick={() => setDialog("kill")}>
          Kill
        </Button>
      )}
      {dialog === "fork" && <Fork sandbox={sandbox} onClose={close} />}
      {dialog === "kill" && <Kill sandbox={sandbox} onClose={close} />}
    </Row>
  );
}

export function Extend({ sandbox: { id, expiresAt }, onClose }: DialogProps): ReactElement {
  const extend = useChange(SandboxService.method.extendSandbox);
  const leftSeconds = expiresAt ? (timestampMs(expiresAt) - Date.now()) / 1000 : 0;
  const lifetime = useLifetime(Math.max(3600, leftSeconds + 900));
  const shortens = Number(lifetime.ttl.seconds) < leftSeconds;
  const submit = async (): Promise<void> => {
    await extend.mutateAsync({ id, ttl: lifetime.ttl, exact: shortens });
    toast(shortens ? "Time to live shortened" : "Time to live extended");
  };
  return (
    <FormDialog title="Extend this sandbox" description={<>It has <Time at={expiresAt} as="left" /> left.</>} action={shortens ? "Shorten" : "Extend"} onClose={onClose} onSubmit={submit}>
      <LifetimeField label="Time to live, from now" hint={shortens && "That is less than it has left."} lifetime={lifetime} />
    </FormDialog>
  );
}

function Fork({ sandbox: { id, isolation, taskId }, onClose }: DialogProps): ReactElement {
  const [, navigate] = useLocation();
  const fork = useChange(SandboxService.method.forkSandbox);
  const [count, setCount] = useState("1");
  const lifetime = useLifetime(3600);
  const submit = async (): Promise<void> => {
    const { items } = await fork.mutateAsync({ id, count: Number(count), ttl: lifetime.ttl });
    toast(`Made ${plural(items.length, "copy", "copies")}`);
    navigate(items.length === 1 ? `/sandboxes/${items[0]?.id}` : `/sandboxes?task=${taskId}`);
  };
  const kept = isolation === "process" ? "its files, but none of its processes" : "its files, memory and processes";
  return (
    <FormDialog title="Fork this sandbox" description={`Each copy joins the same task, and has ${kept}.`} action="Fork" onClose={onClose} onSubmit={submit}>
      <Grid min={140}>
        <Field label="Copies">
          <Input type="number" required min={1} max={64} value={count} onValue={setCount} />
        </Field>
        <LifetimeField label="Time to live" lifetime={lifetime} />
      </Grid>
    </FormDialog>
  );
}

function Kill({ sandbox, onClose }: DialogProps): ReactElement {
  const kill = useChange(SandboxService.method.killSandbox);
  const confirm = async (): Promise<void> => {
    const { message } = await kill.mutateAsync({ id: sandbox.id });
    if (message && sandbox.state !== "waiting") toast(`Sandbox killed, but ${message}`, "bad");
    else toast("Sandbox killed");
  };
  return (
    <Confirm title="Kill this sandbox?" action="Kill sandbox" onClose={onClose} onConfirm={confirm}>
      Its commands end at once, and its files are lost{sandbox.volumes.length > 0 && ", except those in its volumes"}. Its runs stay in the task's trajectory.
    </Confirm>
  );
}
