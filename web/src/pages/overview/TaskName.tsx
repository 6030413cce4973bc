import { TaskService } from "@gen/v1/task_pb";
import type { ReactElement } from "react";

import { useRead } from "@/api";
import { shortId, Untrusted } from "@/ui";

/** A task's name. Until that is known, and if it has none, the id of the task or of `otherwise`. */
export function TaskName({ id, otherwise = id }: { id: string; otherwise?: string }): ReactElement {
  // No event renames a task.
  const name = useRead(TaskService.method.getTask, { id }, { on: [], enabled: id !== "" }).data?.name;
  return <Untrusted text={name || shortId(otherwise)} mono={!name} cut />;
}
