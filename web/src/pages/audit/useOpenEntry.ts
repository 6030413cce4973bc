import { AuditService, type Entry } from "@gen/v1/audit_pb";
import { useState } from "react";

import { type Read, useRead } from "@/api";

import type { Log } from "./useLog";

/** The entry with a number, even if the filter hides it. Once found it stays, so that the window can slide on under its open details. */
export function useOpenEntry(taskId: string, number: bigint | undefined, log: Log): { listed: Entry | undefined; read: Read<unknown> } {
  const [kept, keep] = useState<Entry>();
  const isOpen = (entry: Entry): boolean => entry.number === number;
  const known = kept && isOpen(kept) ? kept : log.entries.find(isOpen);
  const read = useRead(AuditService.method.listEntries, { taskId, start: number, pageSize: 1 }, { enabled: number !== undefined && !known && log.busy !== "opening" });
  const listed = known ?? read.data?.items.find(isOpen);
  if (listed && listed !== kept) keep(listed);
  return { listed, read };
}
