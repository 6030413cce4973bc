import { AuditService } from "@gen/v1/audit_pb";
import { type Task, TaskService } from "@gen/v1/task_pb";
import { Code } from "@connectrpc/connect";
import { CircleStop, FileCode } from "lucide-react";
import { type ReactElement, useState } from "react";

import { codeOf, useCan, useChange, useIdentity, useRead } from "@/api";
import { Button, Card, CodeBlock, Confirm, Dialog, Failure, Id, Labels, Page, shortId, Skeleton, State, Time, toast, Untrusted } from "@/ui";

import { Timeline } from "../audit/Timeline";
import { useKeyNames } from "../audit/useKeyNames";
import { Spend } from "./Budget";
import { Outline } from "./Outline";
import { Owner } from "./TaskList";
import css from "./Tasks.module.css";

const parents = [{ href: "/tasks", label: "Tasks" }];

export function TaskPage({ id }: { id: string }): ReactElement {
  const { data: task, error, refetch } = useRead(TaskService.method.getTask, { id });
  const audits = useCan(AuditService.method.listEntries);
  const keyNames = useKeyNames();
  if (!task || (error && codeOf(error) === Code.NotFound)) {
    return (
      <Page title="Task" parents={parents}>
        <Card>{error ? <Failure error={error} retry={refetch} /> : <Skeleton lines={8} />}</Card>
      </Page>
    );
  }
  const facts = (
    <div className={css.facts}>
      <Id id={task.id} copy />
      <span>
        Created <Time at={task.createdAt} /> by <Owner keyId={task.keyId} name={keyNames.get(task.keyId)} />
      </span>
      <Spend task={task} />
    </div>
  );
  return (
    <Page
      fill={audits}
      title={`Task ${shortId(task.id)}`}
      heading={task.name ? <Untrusted text={task.name} cut /> : "Unnamed task"}
      parents={parents}
      badges={<><State state={task.state} />{task.labels.length > 0 && <Labels labels={task.labels} />}</>}
      description={facts}
      actions={<Actions task={task} />}
    >
      {audits ? <Timeline taskId={task.id} /> : <Outline taskId={task.id} />}
    </Page>
  );
}

function Actions({ task }: { task: Task }): ReactElement {
  const [dialog, setDialog] = useState<"policy" | "stop">();
  const close = (): void => setDialog(undefined);
  const { keyId } = useIdentity();
  const administers = useCan(AuditService.method.listEntries);
  const mayStop = useCan(TaskService.method.stopTask) && (administers || task.keyId === keyId);
  const stop = useChange(TaskService.method.stopTask);
  const confirm = async (): Promise<void> => {
    await stop.mutateAsync({ id: task.id });
    toast("The task is stopped");
  };
  return (
    <>
      <Button icon={FileCode} onClick={() => setDialog("policy")}>
        Policy
      </Button>
      {mayStop && task.state === "active" && (
        <Button variant="danger" icon={CircleStop} onClick={() => setDialog("stop")}>
          Stop task
        </Button>
      )}
      {dialog === "policy" && (
        <Dialog wide title="The task's policy" description="It applies to every sandbox in the task, within the ceilings of its key and its tenant." onClose={close}>
          {task.policy ? <CodeBlock label="Policy" copy text={task.policy} /> : <p className="muted">It has none, so the defaults apply, and its sandboxes reach no host.</p>}
        </Dialog>
      )}
      {dialog === "stop" && (
        <Confirm title="Stop this task?" action="Stop task" onConfirm={confirm} onClose={close}>
          Its sandboxes are killed, its grants voided and its pending approvals denied. It takes no new work, and cannot be started again.
        </Confirm>
      )}
    </>
  );
}
