import { isModest, rasterOf } from "./raster";

/** How much of a file is read for a preview. */
const mostBytes = 1 << 20;
/** An image is of use only whole. */
const mostImageBytes = 16 << 20;

/** Opens a stream of a file's bytes, such as a call of `readArtifact`. */
export type Source = (signal: AbortSignal) => AsyncIterable<{ data: Uint8Array }>;

/** The first bytes of a file. */
export interface Start {
  content: Uint8Array<ArrayBuffer>;
  /** Whether more follow. */
  cut: boolean;
}

/** Reads as much as a preview shows, and hangs up. */
export async function readStart(source: Source, signal: AbortSignal): Promise<Start> {
  const enough = new AbortController();
  const pieces: Uint8Array[] = [];
  let length = 0;
  let limit = mostBytes;
  try {
    for await (const { data } of source(AbortSignal.any([signal, enough.signal]))) {
      pieces.push(data);
      length += data.length;
      if (length > limit && limit === mostBytes) {
        const raster = rasterOf(joined(pieces, limit));
        if (raster && isModest(raster)) limit = mostImageBytes;
      }
      if (length > limit) return { content: joined(pieces, mostBytes), cut: true };
    }
    return { content: joined(pieces, length), cut: false };
  } finally {
    enough.abort();
  }
}

function joined(pieces: Uint8Array[], length: number): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(length);
  let at = 0;
  for (const piece of pieces) {
    if (at < length) whole.set(piece.subarray(0, length - at), at);
    at += piece.length;
  }
  return whole;
}
