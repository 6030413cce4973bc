import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Entry } from "@gen/v1/audit_pb";

// These keep a wrong clock from moving an entry out of sight.
const latestMs = 5000;
const mostPassed = 20;

function timeOf(entry: Entry | undefined): number {
  return entry?.time ? timestampMs(entry.time) : 0;
}

/** Moves an entry that reached the log late, as a host's do, back to where it happened. So a request follows its command. */
export function asItHappened(entries: Entry[]): Entry[] {
  const ordered: Entry[] = [];
  for (const entry of entries) {
    let place = ordered.length;
    for (const nearest = Math.max(0, place - mostPassed); place > nearest; place--) {
      const late = timeOf(ordered[place - 1]) - timeOf(entry);
      if (late <= 0 || late > latestMs) break;
    }
    ordered.splice(place, 0, entry);
  }
  return ordered;
}
