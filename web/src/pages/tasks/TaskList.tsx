import { type Task, TaskService } from "@gen/v1/task_pb";
import { ArrowRight, Route, SearchX } from "lucide-react";
import type { FormEvent, ReactElement } from "react";
import { useLocation } from "wouter";

import { useList } from "@/api";
import { Button, Card, type Column, Empty, Id, Labels, ListTable, Page, plural, Row, SearchInput, Segmented, shortId, State, Time, Untrusted, useParam } from "@/ui";

import { useKeyNames } from "../audit/useKeyNames";
import { Budget } from "./Budget";
import css from "./Tasks.module.css";

const states = [["", "All"], ["active", "Active"], ["stopped", "Stopped"]] as const;

export function TaskList(): ReactElement {
  const [, navigate] = useLocation();
  const [search, setSearch] = useParam("q");
  const [state, setState] = useParam("state");
  const list = useList(TaskService.method.listTasks, {});
  const keyNames = useKeyNames();

  const words = search.trim().toLowerCase();
  const [id] = /\btask_[0-9a-z]{26}\b/.exec(words) ?? [];
  const matches = (task: Task): boolean =>
    (!state || task.state === state) && [task.id, task.name, keyNames.get(task.keyId), ...task.labels].some((text) => text?.toLowerCase().includes(id ?? words));
  const found = list.data?.filter(matches);
  const go = (event: FormEvent): void => {
    event.preventDefault();
    const only = id ?? (found?.length === 1 ? found[0]?.id : undefined);
    if (only) navigate(`/tasks/${only}`);
  };

  const columns: (Column<Task> | false)[] = [
    { name: "Task", grow: true, cell: (task) => (task.name ? <Untrusted text={task.name} cut /> : <span className="mono">{shortId(task.id)}</span>) },
    { name: "Id", wide: true, cell: (task) => task.name && <span className="muted"><Id id={task.id} /></span> },
    { name: "State", cell: (task) => <State state={task.state} /> },
    Boolean(found?.some((task) => task.labels.length > 0)) && { name: "Labels", wide: true, cell: (task) => <Labels labels={task.labels} nowrap /> },
    { name: "Budget", wide: true, cell: (task) => <Budget task={task} /> },
    { name: "Owner", wide: true, cell: (task) => <Owner keyId={task.keyId} name={keyNames.get(task.keyId)} /> },
    { name: "Created", right: true, cell: (task) => <span className="muted"><Time at={task.createdAt} /></span> },
  ];
  const empty = list.data?.length ? (
    <Empty icon={SearchX} title="No task matches" />
  ) : (
    <Empty icon={Route} title="No tasks yet">
      Every sandbox and run belongs to a task. Start one with <code>glovebox run -- echo hello</code>.
    </Empty>
  );
  return (
    <Page title="Tasks" description="A task is one piece of an agent's work. Open one to see all that it did.">
      <form onSubmit={go}>
        <Row>
          <Segmented label="State" value={state} options={states} onValue={setState} />
          <SearchInput label="Filter, or paste a task's id" className={css.search} value={search} onValue={setSearch} />
          {id && (
            <Button type="submit" variant="primary" icon={ArrowRight}>
              Open this task
            </Button>
          )}
          {(words || state) && list.more && list.data && <span className="muted small">Among the newest {plural(list.data.length, "task")}</span>}
        </Row>
      </form>
      <Card flush>
        <ListTable label="Tasks" list={{ ...list, data: found }} columns={columns} rowKey={(task) => task.id} href={(task) => `/tasks/${task.id}`} empty={empty} />
      </Card>
    </Page>
  );
}

export function Owner({ keyId, name }: { keyId: string; name: string | undefined }): ReactElement {
  return name ? (
    <span className={css.owner} title={keyId}>
      <Untrusted text={name} cut />
    </span>
  ) : (
    <Id id={keyId} />
  );
}
