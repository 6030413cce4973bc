import type { Pack } from "@gen/tools/v1/pack_pb";

const kinds: Record<string, string> = { run: "Program", http: "Connector", handler: "Built-in code" };

export function kindOf({ kind }: Pack): string {
  return kinds[kind] ?? "Unknown";
}

export function isolationOf({ kind, isolation }: Pack): string {
  return kind === "http" ? "No sandbox" : isolation || "The tenant's";
}

export function shortDigest(digest: string): string {
  return digest.replace("sha256:", "").slice(0, 12);
}

/** What the hosts of the terms mean for a pack with a target. */
export const hostsOfTarget = "A browser, or any pack whose reach is origin, may go to these as well as to its target. Git, or any whose reach is path, may go only to a target among them.";
