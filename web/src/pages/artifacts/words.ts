import type { Artifact } from "@gen/v1/artifact_pb";

/** The last part of its path, which an agent chose. */
export function nameOf({ path, withheld }: Artifact): string {
  return path.split("/").findLast(Boolean) ?? (withheld ? "Withheld" : "/");
}

const sources: Record<string, string> = {
  outputs: "A file left in /outputs",
  result: "A tool call's result",
  stream: "Output that was withheld from a key",
  file: "A file that was withheld from a key",
  folder: "A tar archive of a folder that was withheld from a key",
};

export function sourceOf({ source }: Artifact): string {
  return sources[source] ?? source;
}
