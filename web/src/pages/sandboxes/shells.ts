import { type Run, RunService } from "@gen/v1/run_pb";

import { call } from "@/api";

/** How long bash waits at its prompt before it exits, so that a forgotten shell does not keep a sandbox awake. */
export const idleMinutes = 30;

const tagPrefix = "console-shell:";

/** Whether a run says that it is somebody's shell in the console. Any key can say so. */
export function isShell(run: Run): boolean {
  return run.tag.startsWith(tagPrefix);
}

/** Finds the shell that a key has in a sandbox. It runs nothing, and wakes nothing. */
export async function findShell(sandboxId: string, keyId: string, signal?: AbortSignal): Promise<Run | undefined> {
  // A sandbox runs at most 128 commands at once.
  const { items } = await call(RunService.method.listRuns, { sandboxId, state: "running", pageSize: 1000 }, { signal });
  return items.find((run) => run.tag === tagPrefix + keyId);
}

/** Starts a key's shell. The command waits for a reader that is slow, but not for one that has left. */
export function startShell(sandboxId: string, keyId: string, terminal: { rows: number; columns: number }): Promise<Run> {
  return call(RunService.method.createRun, {
    sandboxId,
    command: ["/bin/sh", "-c", 'exec "$(command -v bash || echo sh)"'],
    // A script that inherited TMOUT would have its `read` time out.
    env: { TMOUT: String(60 * idleMinutes), PROMPT_COMMAND: "export -n TMOUT PROMPT_COMMAND", COLORTERM: "truecolor" },
    terminal,
    tag: tagPrefix + keyId,
    openStdin: true,
    background: true,
    detachable: true,
  });
}

/** Sandboxes that this page has just made, whose shell starts without a further click. No address can ask for that. */
export const awaitingShell = new Set<string>();
