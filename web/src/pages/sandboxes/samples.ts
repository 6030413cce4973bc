import { timestampMs } from "@bufbuild/protobuf/wkt";
import { MetricService } from "@gen/v1/metric_pb";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import { useQuery } from "@tanstack/react-query";

import { call, type Read } from "@/api";

export interface Use {
  time: number;
  cpus: number;
  memory: number;
  disk: number;
  diskLimit: number;
}

const everyMs = 3000;
/** How far back the charts go. */
export const spanMs = 15 * 60_000;

/** A sandbox's recent use, oldest first. Its host keeps no sample while it is idle, so those that the page takes are kept here. */
export function useSamples({ id, state }: Sandbox, withheld: boolean): Read<Use[]> {
  return useQuery<Use[]>({
    queryKey: ["samples", id],
    enabled: !withheld && (state === "running" || state === "paused"),
    refetchInterval: state === "running" && everyMs,
    queryFn: async ({ signal, client, queryKey }) => {
      const { items } = await call(MetricService.method.listSamples, { sandboxId: id }, { signal });
      const byTime = new Map(client.getQueryData<Use[]>(queryKey)?.map((use) => [use.time, use]));
      for (const { time, cpus, memoryBytes, diskBytes, diskLimitBytes } of items) {
        const at = time ? timestampMs(time) : 0;
        byTime.set(at, { time: at, cpus, memory: Number(memoryBytes), disk: Number(diskBytes), diskLimit: Number(diskLimitBytes) });
      }
      const latest = Math.max(...byTime.keys());
      return [...byTime.values()].filter((use) => use.time > latest - spanMs).sort((a, b) => a.time - b.time);
    },
  });
}

/** `0.25`. */
export function cpuCount(cpus: number): string {
  return String(Number(cpus.toFixed(2)));
}
