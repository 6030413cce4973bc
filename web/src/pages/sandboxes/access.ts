import { KeyService } from "@gen/v1/key_pb";
import { RunService } from "@gen/v1/run_pb";
import type { Task } from "@gen/v1/task_pb";
import { TenantService } from "@gen/v1/tenant_pb";

import { tenant, useCan, useIdentity, useRead } from "@/api";

/** What the person who is signed in may do with one sandbox. */
export interface Access {
  /** Whether their role runs commands at all. */
  runs: boolean;
  /** Whether they may act on it and look inside: its task is theirs, or they are an admin. */
  acts: boolean;
  /** Whether its task has a label for which they are not cleared. */
  withheld: boolean;
  labels: string[];
  /** Whether running a command or changing a file would keep them from approving the task's requests. */
  becomesAsker: boolean;
}

export function useAccess(task: Task): Access {
  const { keyId, cleared } = useIdentity();
  const runs = useCan(RunService.method.createRun);
  // An admin's key with a ceiling has the role, but not the powers.
  const administers = useCan(KeyService.method.listKeys);
  const withheld = !cleared.includes("*") && task.labels.some((label) => !cleared.includes(label));
  const own = task.keyId === keyId;
  const settings = useRead(TenantService.method.getTenant, { name: tenant }, { enabled: administers && !own }).data?.settings;
  return { runs, acts: runs && (own || administers), withheld, labels: task.labels, becomesAsker: administers && !own && Boolean(settings?.twoPerson) };
}
