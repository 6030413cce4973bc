import { equals, fromJson, type JsonObject } from "@bufbuild/protobuf";
import { type Entry, EntrySchema, type ProvenEntry } from "@gen/v1/audit_pb";

import { type Checkpoint, fromBase64, hasWebCrypto } from "./checkpoint";
import { leafHash, rootOf, sameBytes } from "./merkle";

/** What the browser found out about one entry. */
export interface Proof {
  status: "verified" | "unsigned" | "unchecked" | "dropped" | "failed";
  /** Why it is not verified. */
  reason?: string;
  checkpoint?: Checkpoint;
  proven?: ProvenEntry;
  leaf?: Uint8Array;
  /** The entry as its hashed bytes have it. Set only where they lead to the checkpoint's root. */
  entry?: Entry;
}

export const noWebCrypto = "This browser offers no cryptography to a page that is not on HTTPS or localhost.";

/** Judges an entry that a list gave, by what GetProofs gave for it. */
export async function judge(listed: Entry, tenant: string, checkpoint: Checkpoint | undefined, proven: ProvenEntry | undefined): Promise<Proof> {
  const failed = (reason: string): Proof => ({ status: "failed", reason, checkpoint, proven });
  if (!checkpoint) return failed("The server's checkpoint is not a signed note.");
  if (checkpoint.signature === "invalid") return failed("The checkpoint was not signed by this instance's audit key.");
  if (checkpoint.tenant !== tenant) return failed("The checkpoint is of another tenant's log.");
  if (!proven) {
    if (listed.number >= checkpoint.dropped) return failed("The entry's bytes are missing, and the checkpoint does not say that retention dropped them.");
    if (checkpoint.signature !== "valid") return { status: "unchecked", reason: "The entry's bytes are missing, and this browser cannot check the checkpoint that allows it.", checkpoint };
    return { status: "dropped", reason: "Retention has dropped this entry's bytes, so there is nothing to hash. What is shown of it is the server's word.", checkpoint };
  }
  if (!hasWebCrypto()) return { status: "unchecked", reason: noWebCrypto, checkpoint, proven };

  const leaf = await leafHash(proven.entry);
  const root = await rootOf(leaf, listed.number, checkpoint.size, proven.proof);
  if (!root || !sameBytes(root, fromBase64(checkpoint.root))) return { ...failed("The entry and its proof do not lead to the signed root. One of them was changed."), leaf };
  const entry = parse(proven.entry, tenant);
  if (entry?.number !== listed.number) return { ...failed("The hashed bytes are not this entry of this tenant."), leaf };
  const found = { checkpoint, proven, leaf, entry };
  if (!equals(EntrySchema, entry, listed)) return { ...found, status: "failed", reason: "The server listed something other than the bytes that were hashed. Those bytes are shown here." };
  if (checkpoint.signature === "valid") return { ...found, status: "verified" };
  return { ...found, status: "unsigned", reason: "The proof leads to the checkpoint's root, but this browser has no Ed25519 to check who signed it." };
}

/** A payload is an Entry's JSON with the tenant added. */
function parse(payload: string, tenant: string): Entry | undefined {
  try {
    const json = JSON.parse(payload) as JsonObject;
    return json.tenant === tenant ? fromJson(EntrySchema, json, { ignoreUnknownFields: true }) : undefined;
  } catch {
    return undefined;
  }
}
