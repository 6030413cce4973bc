import { Code, ConnectError } from "@connectrpc/connect";
import { type Sandbox, SandboxService } from "@gen/v1/sandbox_pb";

import { call, refreshService } from "@/api";

/** Whether a look at its files or ports would wake it, or keep it awake. */
export function dozes(sandbox: Sandbox): boolean {
  return Boolean(sandbox.idlePause?.seconds);
}

/** Throws if a sandbox has paused by idleness since it was read, as while the page was hidden. A look inside would wake it. */
export async function mustBeAwake(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  if (!dozes(sandbox)) return;
  const { state } = await call(SandboxService.method.getSandbox, { id: sandbox.id }, { signal });
  if (state === "running") return;
  void refreshService(SandboxService.name);
  throw new ConnectError(`the sandbox is ${state}`, Code.FailedPrecondition);
}
