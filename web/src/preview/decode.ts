/** The bytes as UTF-8, or undefined if they are not text. With `cut`, they may end inside a character. */
export function textOf(content: Uint8Array, cut = false): string | undefined {
  if (content.includes(0)) return undefined;
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(content, { stream: cut });
  } catch {
    return undefined;
  }
}

/** The text between two offsets, each moved back to the start of its character. What is not UTF-8 becomes U+FFFD. */
export function textBetween(content: Uint8Array, from: number, to: number): string {
  const start = (offset: number): number => {
    let at = offset;
    while (at > Math.max(0, offset - 3) && ((content[at] ?? 0) & 0xc0) === 0x80) at--;
    return at;
  };
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(content.subarray(start(from), start(to)));
}

/** Lines of offset, hex and ASCII. */
export function hexBetween(content: Uint8Array, from: number, to: number, perLine: number): string {
  const lines: string[] = [];
  for (let at = from; at < Math.min(to, content.length); at += perLine) {
    const line = [...content.subarray(at, at + perLine)];
    const hex = line.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const ascii = line.map((byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : "·")).join("");
    lines.push(`${at.toString(16).padStart(7, "0")}  ${hex.padEnd(3 * perLine)} ${ascii}`);
  }
  return lines.join("\n");
}
