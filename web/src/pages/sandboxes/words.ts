import type { Sandbox } from "@gen/v1/sandbox_pb";

import { mebibytes, plural } from "@/ui";

/** `1 CPU · 512 MiB`. */
export function sizeOf({ cpus, memoryMib }: Sandbox): string {
  return `${plural(cpus, "CPU")} · ${mebibytes(memoryMib)}`;
}

const spans: [seconds: number, words: string][] = [
  [300, "5 minutes"], [900, "15 minutes"], [3600, "1 hour"], [14_400, "4 hours"], [28_800, "8 hours"], [86_400, "24 hours"], [604_800, "7 days"],
];

/** The times to live on offer, as options whose values are seconds. The last is `most`. */
export function lifetimes(most = 86_400): [string, string][] {
  const longest = spans.find(([seconds]) => seconds === most) ?? [most, most % 3600 === 0 ? plural(most / 3600, "hour") : plural(most, "second")];
  return [...spans.filter(([seconds]) => seconds < most), longest].map(([seconds, words]) => [String(seconds), words]);
}
