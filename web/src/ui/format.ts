const whole = new Intl.NumberFormat("en");

/** `1,234`. */
export function count(value: number | bigint): string {
  return whole.format(value);
}

/** `1 sandbox`, `2 sandboxes`. */
export function plural(value: number | bigint, one: string, many = `${one}s`): string {
  return `${count(value)} ${Number(value) === 1 ? one : many}`;
}

/** `1.5 MiB`. */
export function bytes(size: number | bigint): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, Number(size))) / 10));
  const value = Number(size) / 1024 ** power;
  return `${value < 100 ? Number(value.toFixed(1)) : Math.round(value)} ${units[power]}`;
}

/** `512 MiB`, `2 GiB`. */
export function mebibytes(size: number): string {
  return bytes(size * 2 ** 20);
}

/** Milliseconds as `340 ms`, `2.5 s` or `4m 10s`. */
export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  const pair = (large: number, one: string, small: number, other: string): string => `${Math.floor(large)}${one}${small >= 1 ? ` ${Math.floor(small)}${other}` : ""}`;
  if (seconds < 3600) return pair(seconds / 60, "m", seconds % 60, "s");
  if (seconds < 86_400) return pair(seconds / 3600, "h", (seconds % 3600) / 60, "m");
  return pair(seconds / 86_400, "d", (seconds % 86_400) / 3600, "h");
}

/** `out_of_memory` as `Out of memory`. */
export function sentence(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");
}

/** An id's kind and its end. Its start is the time, which neighbours share. */
export function shortId(id: string): string {
  return id.replace(/^([a-z]+_)[0-9a-z]{18}([0-9a-z]{8})$/i, "$1…$2");
}

/** A program and its arguments, quoted as a shell would need them. */
export function commandLine(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/** The distinct names in a text that has commas or spaces between them. */
export function namesIn(text: string): string[] {
  return [...new Set(text.split(/[\s,]+/).filter(Boolean))];
}
