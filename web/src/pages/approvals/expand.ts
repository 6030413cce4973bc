/** What compressed bytes come to. */
export interface Expansion {
  content: Uint8Array;
  /** False if it is damaged, has more after its end, or passes the limit. */
  whole: boolean;
  format: "gzip" | "deflate";
  /** Whether gzip's header has free text, which a server that does not expand it would read. */
  annotated: boolean;
}

const mostBytes = 4 << 20;
/** A piece can grow a thousandfold before the limit is checked. */
const pieceBytes = 4 << 10;
/** FEXTRA, FNAME and FCOMMENT. */
const freeTextFlags = 0x1c;

/** Decompresses gzip, which it knows by its bytes, or what `encoding` says is deflate. */
export async function expand(content: Uint8Array<ArrayBuffer>, encoding: string): Promise<Expansion | undefined> {
  const format = content[0] === 0x1f && content[1] === 0x8b ? "gzip" : encoding === "deflate" ? "deflate" : undefined;
  if (!format) return undefined;
  const about = { format, annotated: format === "gzip" && ((content[3] ?? 0) & freeTextFlags) !== 0 } as const;
  let at = 0;
  const pieces = new ReadableStream<BufferSource>({
    pull: (stream) => (at < content.length ? stream.enqueue(content.subarray(at, (at += pieceBytes))) : stream.close()),
  });
  const reader = pieces.pipeThrough(new DecompressionStream(format)).getReader();
  const expanded = new Uint8Array(mostBytes);
  let length = 0;
  try {
    for (let { value } = await reader.read(); value; { value } = await reader.read()) {
      expanded.set(value.subarray(0, mostBytes - length), length);
      length += value.length;
      if (length > mostBytes) {
        await reader.cancel();
        return { ...about, content: expanded, whole: false };
      }
    }
    return { ...about, content: expanded.slice(0, length), whole: true };
  } catch {
    return length > 0 ? { ...about, content: expanded.slice(0, length), whole: false } : undefined;
  }
}
