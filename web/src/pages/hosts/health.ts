import type { Host, Pool } from "@gen/v1/fleet_pb";

import type { Tone } from "@/ui";

/** Hosts report by heartbeat, which makes no event. */
export const refreshMs = 2000;

export interface Trouble {
  tone: Tone;
  title: string;
  text: string;
}

/** What keeps a host from taking sandboxes, other than an operator's cordon. */
export function troubleOf(host: Host): Trouble | undefined {
  if (host.down) return { tone: "neutral", title: "Down", text: "It sends no heartbeat, and is still cordoned when it is back. If it is gone for good, uncordon it to forget it." };
  if (host.dedication?.fault) return { tone: "bad", title: "Wipe failing", text: host.dedication.fault };
  if (host.isolations.length === 0) return { tone: "bad", title: "No isolation", text: "It can start no sandbox. Run glovebox doctor on it." };
  if (host.freeMib === 0) return { tone: "warn", title: "Out of memory", text: "It takes no new sandbox until some memory is free." };
  if (host.committedMib >= host.capacityMib) return { tone: "warn", title: "Full", text: "Its sandboxes' memory limits add up to all that it admits." };
  return undefined;
}

/** Whose sandboxes a host takes. The API's state `draining` is called emptying here, since a drain is an operator's. */
export function dedicationOf({ dedication }: Host): string {
  const tenant = dedication?.tenant;
  switch (dedication?.state) {
    case "dedicated":
      return `Dedicated to ${tenant}`;
    case "draining":
      return tenant ? `Emptying for ${tenant}` : "Emptying";
    case "wiping":
      return tenant ? `Being wiped for ${tenant}` : "Being wiped";
    case "vacant":
      return "Vacant";
    default:
      return "Shared";
  }
}

export function sum<Item>(items: readonly Item[], of: (item: Item) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}

/** The share of starts that found a warm sandbox, if there were any. */
export function hitRate(pools: readonly Pool[]): string | undefined {
  const hits = sum(pools, (pool) => pool.hits);
  const starts = hits + sum(pools, (pool) => pool.misses);
  return starts > 0 ? `${Math.floor((100 * hits) / starts)}%` : undefined;
}
