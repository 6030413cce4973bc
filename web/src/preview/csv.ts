/** The start of a table. */
export interface Rows {
  rows: string[][];
  /** Whether rows follow that are not here. */
  more: boolean;
}

const mostRows = 500;
const mostColumns = 64;
const mostCells = 10_000;
const mostCharacters = 128 << 10;

/** The separator that a file's name and first line suggest, if it is a table's. */
export function separatorOf(name: string, text: string): string | undefined {
  if (/\.tsv$/i.test(name)) return "\t";
  if (!/\.csv$/i.test(name)) return undefined;
  const first = text.slice(0, 4096).split("\n", 1)[0] ?? "";
  return first.split(";").length > first.split(",").length ? ";" : ",";
}

/** Reads RFC 4180, or returns undefined: a table of anything else would be a guess. With `cut`, the text ends early. */
export function parseRows(whole: string, separator: string, cut: boolean): Rows | undefined {
  const text = whole.slice(whole.startsWith("\uFEFF") ? 1 : 0, mostCharacters);
  const partial = cut || whole.length > mostCharacters;
  const cell = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|(?!")([^${separator}\\r\\n]*))(${separator}|\\r?\\n|$)`, "y");
  const rows: string[][] = [];
  let row: string[] = [];
  let width = 0;
  while (cell.lastIndex < text.length || row.length > 0) {
    if (rows.length > mostRows || rows.length * width > mostCells) return { rows, more: true };
    const match = cell.exec(text);
    if (!match || (partial && match[3] === "")) return partial && rows.length > 0 ? { rows, more: true } : undefined;
    row.push(match[1]?.replaceAll('""', '"') ?? match[2] ?? "");
    if (row.length > mostColumns) return undefined;
    if (match[3] === separator) continue;
    rows.push(row);
    width = Math.max(width, row.length);
    row = [];
  }
  return rows.length > 0 ? { rows, more: partial } : undefined;
}
