import { AuditService } from "@gen/v1/audit_pb";
import { useEffect, useEffectEvent } from "react";

import { useRead } from "@/api";
import { useParam, useSetParams } from "@/ui";

/** An act reaches the log shortly after it has happened. */
const lookAgainMs = 1500;

export interface Selection {
  number: bigint | undefined;
  select: (number: bigint | undefined) => void;
  /** The run or approval of the address, while the log is known to have no entry of it. */
  missing: string | undefined;
}

/** The entry that the address names: by its number, or as the first of a run or an approval. */
export function useSelection(taskId: string): Selection {
  const [entry] = useParam("entry");
  const [runId] = useParam("run");
  const [approval] = useParam("approval");
  const setParams = useSetParams();
  const select = (number: bigint | undefined): void => setParams({ entry: number?.toString(), run: undefined, approval: undefined });

  const sought = runId || approval;
  const request = runId ? { runId } : { search: approval, types: ["approval.*"] };
  const read = useRead(AuditService.method.listEntries, { taskId, pageSize: 1, ...request }, { enabled: sought !== "", every: lookAgainMs });
  const found = sought ? read.data?.items[0]?.number : undefined;
  const arrive = useEffectEvent(select);
  useEffect(() => {
    if (found !== undefined) arrive(found);
  }, [found]);

  return {
    number: /^\d{1,18}$/.test(entry) ? BigInt(entry) : undefined,
    select,
    missing: sought && read.isFetched && found === undefined ? sought : undefined,
  };
}
