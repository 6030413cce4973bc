import type { Key } from "@gen/v1/key_pb";

export function stateOf(key: Key): "active" | "stopped" | "revoked" {
  return key.revokedAt ? "revoked" : key.stoppedAt ? "stopped" : "active";
}

export function nameOf(key: Key): string {
  return key.name || (key.memberId && key.owner) || "Unnamed key";
}

/** The labels that it may read, also by its role. */
export function clearanceOf(key: Key): readonly string[] {
  return key.role === "admin" && key.ceiling === undefined ? ["*"] : key.cleared;
}
