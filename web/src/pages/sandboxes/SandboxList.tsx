import { type Sandbox, SandboxService } from "@gen/v1/sandbox_pb";
import { Box, Plus, SearchX, X } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

import { isolations, useCan, useList } from "@/api";
import { Button, Card, type Column, Empty, Id, LinkButton, ListTable, Page, Row, SearchInput, Segmented, Select, shortId, Time, Untrusted, useParam, useSettled } from "@/ui";

import { Isolation, SandboxState } from "./Badges";
import { CreateSandbox } from "./CreateSandbox";
import css from "./Sandboxes.module.css";
import { Waiting } from "./Waiting";
import { sizeOf } from "./words";

const states = [["live", "Live"], ["ended", "Ended"], ["all", "All"]] as const;

const columns: Column<Sandbox>[] = [
  { name: "Sandbox", grow: true, cell: (sandbox) => <Name sandbox={sandbox} /> },
  { name: "State", cell: (sandbox) => <SandboxState sandbox={sandbox} /> },
  { name: "Template", wide: true, cell: ({ template }) => <span className={css.template}>{template}</span> },
  { name: "Isolation", wide: true, cell: (sandbox) => <Isolation sandbox={sandbox} /> },
  { name: "Size", wide: true, cell: (sandbox) => <span className="muted">{sizeOf(sandbox)}</span> },
  { name: "Task", wide: true, cell: ({ taskId }) => <Id id={taskId} href={`/tasks/${taskId}`} /> },
  { name: "Created", wide: true, right: true, cell: ({ createdAt }) => <span className="muted"><Time at={createdAt} /></span> },
  { name: "Ends", right: true, cell: (sandbox) => <span className="muted">{endOf(sandbox)}</span> },
];

export function SandboxList(): ReactElement {
  const [asked, setState] = useParam("state", "live");
  const [taskId, setTask] = useParam("task");
  const [isolation, setIsolation] = useParam("isolation");
  const [search, setSearch] = useParam("q");
  const [creating, setCreating] = useParam("new");
  const creates = useCan(SandboxService.method.createSandbox);

  const state = states.find(([name]) => name === asked)?.[0] ?? "live";
  const terms = useSettled(search).split(/\s+/).filter(Boolean);
  const metadata = terms.filter((term) => term.indexOf("=") > 0);
  const words = terms.filter((term) => !metadata.includes(term));
  const list = useList(SandboxService.method.listSandboxes, { state, taskId, metadata }, { keep: true });
  const data = list.data?.filter((sandbox) => (!isolation || sandbox.isolation === isolation) && matches(sandbox, words));

  const create = (variant?: "primary"): ReactNode =>
    creates && (
      <Button variant={variant} icon={Plus} onClick={() => setCreating("1")}>
        {variant ? "New sandbox" : "Create a sandbox"}
      </Button>
    );
  const empty =
    taskId || isolation || terms.length > 0 ? (
      <Empty icon={SearchX} title="No sandbox matches" action={<LinkButton href="/sandboxes?state=all">Show all sandboxes</LinkButton>}>
        Search by id, template or name, or by metadata as <code>NAME=value</code>.
      </Empty>
    ) : (
      <Empty icon={Box} title={state === "all" ? "No sandboxes yet" : `No ${state} sandboxes`} action={state !== "ended" && create()}>
        A sandbox appears here as soon as an agent, an SDK or the CLI starts it.
      </Empty>
    );

  return (
    <Page title="Sandboxes" description="The isolated machines in which agents run their code." actions={create("primary")}>
      <Row>
        <Segmented label="State" value={state} options={states} onValue={setState} />
        <Select aria-label="Isolation" className={css.filter} value={isolation} options={[["", "Any isolation"], ...isolations]} onValue={setIsolation} />
        <SearchInput label="Search by id, name or NAME=value" className={css.search} maxLength={1000} value={search} onValue={setSearch} />
        {taskId && (
          <Button icon={X} title="Remove this filter" onClick={() => setTask("")}>
            Task <Untrusted text={shortId(taskId).slice(0, 24)} mono />
          </Button>
        )}
      </Row>
      {state !== "ended" && <Waiting taskId={taskId} />}
      <Card flush>
        {data?.length === 0 && list.more && <Empty icon={SearchX} title={`None of the newest ${list.data?.length} matches`} />}
        <ListTable label="Sandboxes" list={{ ...list, data }} columns={columns} rowKey={({ id }) => id} href={({ id }) => `/sandboxes/${id}`} empty={empty} />
      </Card>
      {creates && creating && <CreateSandbox onClose={() => setCreating("")} />}
    </Page>
  );
}

function Name({ sandbox: { id, metadata } }: { sandbox: Sandbox }): ReactElement {
  if (!metadata.name) return <Id id={id} />;
  return (
    <span className={css.name}>
      <Untrusted text={metadata.name} cut />
      <Id id={id} />
    </span>
  );
}

function endOf({ state, endedAt, expiresAt }: Sandbox): ReactNode {
  if (endedAt) return <Time at={endedAt} />;
  return (state === "running" || state === "paused") && <>in <Time at={expiresAt} as="left" /></>;
}

function matches(sandbox: Sandbox, words: string[]): boolean {
  const { id, taskId, template, state, ending, metadata } = sandbox;
  const text = [id, shortId(id), taskId, template, state, ending, ...Object.values(metadata)].join("\n").toLowerCase();
  return words.every((word) => text.includes(word.toLowerCase()));
}
