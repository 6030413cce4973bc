import { type Sandbox, SandboxService } from "@gen/v1/sandbox_pb";
import { type Task, TaskService } from "@gen/v1/task_pb";
import { Activity, Folder, Info, ListChecks, type LucideIcon, Plug, SearchX, Shield, SquareTerminal } from "lucide-react";
import { lazy, type ReactElement, type ReactNode, Suspense, useState } from "react";

import { useRead } from "@/api";
import { Card, CopyButton, Empty, Id, Labels, Loaded, Notice, Page, shortId, Skeleton, Tabs, Untrusted } from "@/ui";

import { type Access, useAccess } from "./access";
import { Actions } from "./Actions";
import { SandboxState } from "./Badges";
import { Details } from "./Details";
import { Ports } from "./Ports";
import { Runs } from "./Runs";
import { useSamples } from "./samples";
import css from "./Sandboxes.module.css";
import { Summary } from "./Summary";
import { isUnstarted, Unstarted } from "./Unstarted";
import { NotYours } from "./Unusable";

const Terminal = lazy(() => import("./terminal/Terminal"));
const Files = lazy(() => import("./files/Files"));
const Metrics = lazy(() => import("./Metrics"));
const Policy = lazy(async () => ({ default: (await import("../policies/EffectivePolicy")).EffectivePolicy }));

const parents = [{ href: "/sandboxes", label: "Sandboxes" }];

/** `inside` marks those that only someone who may act on the sandbox can use. */
const tabs: { name: string; label: string; icon: LucideIcon; inside?: boolean }[] = [
  { name: "terminal", label: "Terminal", icon: SquareTerminal, inside: true },
  { name: "files", label: "Files", icon: Folder, inside: true },
  { name: "runs", label: "Runs", icon: ListChecks },
  { name: "metrics", label: "Metrics", icon: Activity },
  { name: "ports", label: "Ports", icon: Plug },
  { name: "policy", label: "Policy", icon: Shield },
  { name: "info", label: "Info", icon: Info },
];

export default function SandboxPage({ id, tab }: { id: string; tab: string | undefined }): ReactElement {
  // No event reports an extension, or that a start is over.
  const [settled, setSettled] = useState(true);
  const sandbox = useRead(SandboxService.method.getSandbox, { id }, { every: settled ? 15_000 : 1000 });
  if (settled === ["starting", "pausing", "resuming"].includes(sandbox.data?.state ?? "")) setSettled(!settled);
  const task = useRead(TaskService.method.getTask, { id: sandbox.data?.taskId }, { enabled: Boolean(sandbox.data) });

  if (sandbox.data && task.data) return <Shown sandbox={sandbox.data} task={task.data} tab={tab} />;
  return (
    <Page title="Sandbox" parents={parents}>
      <Card flush>{sandbox.data ? <Loaded read={task}>{() => null}</Loaded> : <Loaded read={sandbox}>{() => null}</Loaded>}</Card>
    </Page>
  );
}

function Shown({ sandbox, task, tab: asked }: { sandbox: Sandbox; task: Task; tab: string | undefined }): ReactElement {
  const access = useAccess(task);
  const samples = useSamples(sandbox, access.withheld);
  // The first tab does not change under the reader when the sandbox ends.
  const [first] = useState(access.acts && !sandbox.endedAt ? "terminal" : "runs");
  const tab = asked ?? first;
  const [hasTerminal, setHasTerminal] = useState(false);
  if (tab === "terminal" && !hasTerminal) setHasTerminal(true);

  const { id, metadata } = sandbox;
  const hrefOf = (name: string): string => `/sandboxes/${id}/${name}`;
  const offered = tabs.filter(({ name, inside }) => !inside || name === tab || (access.acts && (!sandbox.endedAt || (name === "terminal" && hasTerminal))));
  const badges = (
    <>
      <SandboxState sandbox={sandbox} />
      {task.labels.length > 0 && <Labels labels={task.labels} />}
      {metadata.name ? <span className="muted small"><Id id={id} copy /></span> : <CopyButton text={id} label="Copy id" />}
    </>
  );

  const heading = metadata.name ? <span className={css.heading}><Untrusted text={metadata.name} cut /></span> : <Id id={id} />;
  const page = { title: `Sandbox ${shortId(id)}`, heading, parents, badges, actions: <Actions sandbox={sandbox} access={access} /> };

  if (isUnstarted(sandbox)) return <Page {...page}><Unstarted sandbox={sandbox} /></Page>;
  return (
    <Page {...page} fill={tab === "terminal"}>
      {sandbox.ending === "failed" && <Notice tone="bad" title="It failed to start">The call that asked for it was told why.</Notice>}
      {sandbox.ending === "lost" && <Notice tone="bad" title="It was lost">Its host fell silent, or a service died during its start. Glovebox never starts it again.</Notice>}
      <Summary sandbox={sandbox} task={task} access={access} use={access.withheld || samples.error ? undefined : samples.data?.at(-1)} />
      <Tabs label="Sandbox" current={hrefOf(tab)} tabs={offered.map(({ name, label, icon }) => ({ href: hrefOf(name), label, icon }))} />
      {hasTerminal && access.acts && (
        <Suspense fallback={tab === "terminal" && <Skeleton />}>
          <Terminal sandbox={sandbox} access={access} shown={tab === "terminal"} />
        </Suspense>
      )}
      <Suspense key={tab} fallback={<Skeleton />}>
        {tab === "metrics" ? <Metrics sandbox={sandbox} access={access} samples={samples} /> : <Tab name={tab} sandbox={sandbox} task={task} access={access} />}
      </Suspense>
    </Page>
  );
}

function Tab({ name, sandbox, task, access }: { name: string; sandbox: Sandbox; task: Task; access: Access }): ReactNode {
  switch (name) {
    case "terminal":
      return !access.acts && <NotYours access={access} />;
    case "files":
      return access.acts ? <Files sandbox={sandbox} access={access} /> : <NotYours access={access} />;
    case "runs":
      return <Runs sandbox={sandbox} access={access} />;
    case "ports":
      return <Ports sandbox={sandbox} access={access} />;
    case "policy":
      return <Policy sandboxId={sandbox.id} />;
    case "info":
      return <Details sandbox={sandbox} task={task} />;
    default:
      return <Card flush><Empty icon={SearchX} title="A sandbox has no such tab" /></Card>;
  }
}
