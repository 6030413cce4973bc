/** What an image's header claims. */
export interface Raster {
  format: "PNG" | "JPEG" | "GIF" | "WebP";
  width: number;
  height: number;
}

const mostSide = 16_384;
const mostPixels = 25_000_000;

/** Whether decoding it takes a bounded amount of memory. A few KiB can claim gigabytes. */
export function isModest({ width, height }: Raster): boolean {
  return Math.min(width, height) > 0 && Math.max(width, height) <= mostSide && width * height <= mostPixels;
}

/** Recognises a raster image by its bytes, never by its name. */
export function rasterOf(content: Uint8Array): Raster | undefined {
  const view = new DataView(content.buffer, content.byteOffset, content.byteLength);
  const has = (at: number, text: string): boolean => [...text].every((letter, index) => content[at + index] === letter.charCodeAt(0));
  try {
    if (has(0, "\x89PNG\r\n\x1a\n") && has(12, "IHDR")) return { format: "PNG", width: view.getUint32(16), height: view.getUint32(20) };
    if (has(0, "\xff\xd8\xff")) return jpeg(view);
    if (has(0, "GIF87a") || has(0, "GIF89a")) return gif(view);
    if (has(0, "RIFF") && has(8, "WEBPVP8")) return webp(view);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return undefined;
}

function jpeg(view: DataView): Raster | undefined {
  for (let at = 2; view.getUint8(at) === 0xff; at += 2 + view.getUint16(at + 2)) {
    while (view.getUint8(at + 1) === 0xff) at++;
    const marker = view.getUint8(at + 1);
    // A decoder would read on from a marker without a length, and could find another frame than this does.
    if (marker < 0xc0 || (marker >= 0xd0 && marker <= 0xda)) return undefined;
    if (marker <= 0xcf && ![0xc4, 0xc8, 0xcc].includes(marker)) return { format: "JPEG", width: view.getUint16(at + 7), height: view.getUint16(at + 5) };
  }
  return undefined;
}

// Browsers grow the screen to fit the first frame.
function gif(view: DataView): Raster | undefined {
  const short = (at: number): number => view.getUint16(at, true);
  const flags = view.getUint8(10);
  let at = 13 + (flags & 0x80 ? 3 << ((flags & 7) + 1) : 0);
  while (view.getUint8(at) === 0x21) {
    at += 2;
    while (view.getUint8(at) > 0) at += 1 + view.getUint8(at);
    at++;
  }
  if (view.getUint8(at) !== 0x2c) return undefined;
  return { format: "GIF", width: Math.max(short(6), short(at + 1) + short(at + 5)), height: Math.max(short(8), short(at + 3) + short(at + 7)) };
}

function webp(view: DataView): Raster | undefined {
  const bits = (at: number, skip: number, length: number): number => (view.getUint32(at, true) >>> skip) & ((1 << length) - 1);
  switch (String.fromCharCode(view.getUint8(15))) {
    case " ":
      return { format: "WebP", width: bits(26, 0, 14), height: bits(26, 16, 14) };
    case "L":
      return { format: "WebP", width: bits(21, 0, 14) + 1, height: bits(21, 14, 14) + 1 };
    case "X":
      return { format: "WebP", width: bits(24, 0, 24) + 1, height: bits(26, 8, 24) + 1 };
    default:
      return undefined;
  }
}
