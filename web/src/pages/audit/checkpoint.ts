import { sameBytes, sha256 } from "./merkle";

/** What a signed note says of a log. */
export interface Checkpoint {
  note: string;
  tenant: string;
  size: bigint;
  /** In base64. */
  root: string;
  /** Entries with a number below this may lack their payloads. */
  dropped: bigint;
  time: Date;
  /** `uncheckable` where the browser has no Ed25519, or no WebCrypto at all. */
  signature: "valid" | "invalid" | "uncheckable";
}

const signedNote = /^(([^\s/]+)\/(\S+)\n(\d+)\n([A-Za-z0-9+/]{43}=)\ndropped (\d+)\ntime (\S+)\n)\n— \2 ([A-Za-z0-9+/]{91}=)\n$/;
const verifierKey = /^([^\s+]+)\+[0-9a-f]{8}\+([A-Za-z0-9+/]{44})$/;
const ed25519 = 1;

/** Browsers offer WebCrypto only over HTTPS and on localhost. */
export function hasWebCrypto(): boolean {
  return globalThis.crypto.subtle !== undefined;
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

/** Reads a signed note and checks it against a verifier key. It returns nothing for a note of another form. */
export async function openCheckpoint(note: string, key: string): Promise<Checkpoint | undefined> {
  const [, text, name = "", tenant = "", size = "", root = "", dropped = "", time = "", signature = ""] = signedNote.exec(note) ?? [];
  if (text === undefined || Number.isNaN(Date.parse(time))) return undefined;
  const signed = { note, tenant, size: BigInt(size), root, dropped: BigInt(dropped), time: new Date(time) };
  return { ...signed, signature: await checkSignature(text, name, fromBase64(signature), key) };
}

async function checkSignature(text: string, name: string, signature: Uint8Array<ArrayBuffer>, key: string): Promise<Checkpoint["signature"]> {
  if (!hasWebCrypto()) return "uncheckable";
  const [, keyName, encoded = ""] = verifierKey.exec(key) ?? [];
  const typedKey = fromBase64(encoded);
  const utf8 = new TextEncoder();
  // A signature starts with four bytes that name its key.
  const keyHash = await sha256(utf8.encode(`${name}\n`), typedKey);
  if (keyName !== name || typedKey[0] !== ed25519 || !sameBytes(keyHash.slice(0, 4), signature.slice(0, 4))) return "invalid";
  try {
    const publicKey = await crypto.subtle.importKey("raw", typedKey.slice(1), "Ed25519", false, ["verify"]);
    return (await crypto.subtle.verify("Ed25519", publicKey, signature.slice(4), utf8.encode(text))) ? "valid" : "invalid";
  } catch (error) {
    return error instanceof DOMException && error.name === "NotSupportedError" ? "uncheckable" : "invalid";
  }
}
