// Inclusion proofs in the tree of RFC 6962, as internal/audit builds it.

type Bytes = Uint8Array<ArrayBuffer>;

export async function sha256(...parts: Uint8Array[]): Promise<Bytes> {
  const joined = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return new Uint8Array(await crypto.subtle.digest("SHA-256", joined));
}

export function leafHash(payload: string): Promise<Bytes> {
  return sha256(Uint8Array.of(0), new TextEncoder().encode(payload));
}

/** The root that a leaf and its proof lead to, or nothing if the proof does not fit that place in a tree of that size. */
export async function rootOf(leaf: Uint8Array, number: bigint, size: bigint, proof: Uint8Array[]): Promise<Uint8Array | undefined> {
  if (number < 0n || number >= size || proof.some((hash) => hash.length !== 32)) return undefined;
  const siblings = [...proof];
  let hash = leaf;
  for (let place = number, last = size - 1n; last > 0n; place >>= 1n, last >>= 1n) {
    const onTheRight = (place & 1n) === 1n;
    // The last node of a level may have no sibling, and then moves up as it is.
    if (!onTheRight && place === last) continue;
    const sibling = siblings.shift();
    if (!sibling) return undefined;
    hash = await (onTheRight ? sha256(Uint8Array.of(1), sibling, hash) : sha256(Uint8Array.of(1), hash, sibling));
  }
  return siblings.length === 0 ? hash : undefined;
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a.length === b.length && a.every((byte, i) => byte === b[i]);
}
