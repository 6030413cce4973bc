import type { Host } from "@gen/v1/fleet_pb";

import { sum } from "./health";

/** Why a sandbox cannot be moved, by its outlook. */
export const obstacles: Record<string, string> = {
  no_memory: "Its snapshots hold no memory",
  single_run: "It was made for one run",
  approved_call: "An approved tool call is using it",
};

/** How many of the sandboxes on a host a drain would move, and how many it would leave. */
export function tally({ outlooks }: Host): { movable: number; fixed: number } {
  const of = (names: string[]): number => sum(names, (name) => outlooks[name] ?? 0);
  return { movable: of(["movable", "moving"]), fixed: of(Object.keys(obstacles)) };
}
