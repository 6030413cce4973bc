import { AuditService } from "@gen/v1/audit_pb";
import { useQuery } from "@tanstack/react-query";

import { call } from "@/api";

const everyMs = 3000;

/** A task's entries, counted up to `next`. */
export interface Counts {
  total: number;
  byType: ReadonlyMap<string, number>;
  /** The lowest and the highest of their numbers. */
  first?: bigint;
  last?: bigint;
  next: bigint;
  more: boolean;
}

/** Counts a task's entries. Each reading goes on where the last one stopped. */
export function useCounts(taskId: string): Counts | undefined {
  return useQuery<Counts>({
    queryKey: ["AuditService", "counts", taskId],
    enabled: taskId !== "",
    refetchInterval: (query) => (query.state.data?.more && !query.state.error ? 1 : everyMs),
    queryFn: async ({ client, queryKey, signal }): Promise<Counts> => {
      const before = client.getQueryData<Counts>(queryKey);
      const { types, next, more } = await call(AuditService.method.getEntryCounts, { taskId, start: before?.next }, { signal });
      const counts = { total: 0, ...before, byType: new Map(before?.byType), next, more };
      for (const { type, count, first, last } of types) {
        counts.byType.set(type, (counts.byType.get(type) ?? 0) + Number(count));
        counts.total += Number(count);
        if (counts.first === undefined || first < counts.first) counts.first = first;
        if (counts.last === undefined || last > counts.last) counts.last = last;
      }
      return counts;
    },
  }).data;
}
