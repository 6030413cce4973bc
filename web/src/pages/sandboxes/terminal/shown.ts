// How far any of this browser's windows has shown each shell's output.

const item = "glovebox.shells";
const mostShells = 32;

function all(): Map<string, bigint> {
  return new Map([...(localStorage.getItem(item) ?? "").matchAll(/^(\S+) (\d+)$/gm)].map(([, id = "", offset = ""]) => [id, BigInt(offset)]));
}

export function shownOf(runId: string): bigint {
  return all().get(runId) ?? 0n;
}

export function noteShown(runId: string, offset: bigint): void {
  if (offset <= shownOf(runId)) return;
  const others = [...all()].filter(([id]) => id !== runId);
  localStorage.setItem(item, [[runId, offset], ...others].slice(0, mostShells).map((pair) => pair.join(" ")).join("\n"));
}
