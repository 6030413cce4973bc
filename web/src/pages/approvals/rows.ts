import { type Approval, ApprovalService } from "@gen/v1/approval_pb";
import { useEffect, useMemo, useState } from "react";

import { type List, useList } from "@/api";

/** The inbox's rows, which keep their places: nothing moves under a finger or a key. */
export interface Rows extends List<Approval> {
  /** How many approvals are pending. */
  waiting: number | undefined;
  /** How many rows `tidy` would drop from the pending ones, or add to the decided ones. */
  untidy: number;
  tidy: () => void;
}

/** An approval that has left the state that is listed, while nothing says yet how. */
export const departed = "closed";

const { listApprovals } = ApprovalService.method;

/** Pending approvals come oldest first, and stay once decided. Others come newest first, and newer ones wait to be let in. */
export function useRows(filter: string): Rows {
  const isInbox = filter === "pending";
  const pending = useList(listApprovals, { state: "pending", pageSize: 1000 }, { every: 30_000 });
  const recent = useList(listApprovals, { state: isInbox || filter === "decided" ? "" : filter, pageSize: 200 });
  const source = isInbox ? pending : recent;

  const listed = useMemo(() => (isInbox ? source.data?.toReversed() : source.data?.filter(({ state }) => state !== "pending")), [isInbox, source.data]);

  // The oldest pending ones are on the last page, and the newest decided ones can lie behind pages of pending ones.
  const { more, loadingMore, error } = source;
  const lacking = Boolean(more) && !error && (isInbox || listed?.length === 0);
  useEffect(() => {
    if (lacking && !loadingMore) more?.();
  }, [lacking, more, loadingMore]);

  const [kept, setKept] = useState<{ filter: string; rows: Approval[] }>();
  const current = kept?.filter === filter ? kept.rows : undefined;
  const known = new Set(current?.map(({ id }) => id));
  const last = current?.at(-1)?.id;
  const arrivals = listed?.filter(({ id }) => !known.has(id)) ?? [];
  const appended = arrivals.filter(({ id }) => isInbox || last === undefined || id < last);
  if (listed && (current ? appended.length > 0 : !lacking)) setKept({ filter, rows: [...(current ?? []), ...appended] });

  const waiting = new Map(pending.data?.map((approval) => [approval.id, approval]));
  const decided = new Map(recent.data?.filter(({ state }) => state !== "pending").map((approval) => [approval.id, approval]));
  // Newer ones may only have pushed a row onto a page that has not been read.
  const oldestRead = (!isInbox && recent.more && recent.data?.at(-1)?.id) || "";
  const rows = current?.map((row) => decided.get(row.id) ?? waiting.get(row.id) ?? (row.id >= oldestRead ? { ...row, state: departed } : row));
  return {
    ...source,
    data: rows,
    more: isInbox || lacking ? undefined : recent.more,
    waiting: pending.data?.length,
    untidy: isInbox ? (rows?.filter(({ state }) => state !== "pending").length ?? 0) : arrivals.length,
    tidy: () => setKept(undefined),
  };
}
