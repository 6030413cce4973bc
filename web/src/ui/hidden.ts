/** A stretch of text as it is, or a run of one character that would not show. */
export type Piece = string | { name: string; count: number };

// Controls, formats, private and unassigned code points, all spaces but the plain one, and letters that are drawn blank.
const unseen = /((?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC])\1*/gu;

const names: Record<string, string> = { "\0": "NUL", "\t": "TAB", "\n": "LF", "\r": "CR", "\x1b": "ESC" };

/** Past this many, marks are plain text, so that no input can freeze the page. */
const mostMarks = 2000;

/** Splits text at the characters that are invisible or change its direction. With `lines`, line feeds and tabs stay. */
export function reveal(text: string, lines: boolean): Piece[] {
  const pieces: Piece[] = [];
  let plain = "";
  let end = 0;
  for (const { 0: run, 1: character = "", index } of text.matchAll(unseen)) {
    if (lines && (character === "\n" || character === "\t")) continue;
    const name = names[character] ?? `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
    const count = run.length / character.length;
    plain += text.slice(end, index);
    end = index + run.length;
    if (pieces.length < 2 * mostMarks) {
      pieces.push(plain, { name, count });
      plain = "";
    } else {
      plain += `⟨${name}${count > 1 ? `×${count}` : ""}⟩`;
    }
  }
  return [...pieces, plain + text.slice(end)];
}

/** How many characters of a text would not show. */
export function countHidden(text: string, lines = false): number {
  let count = 0;
  for (const [run, character = ""] of text.matchAll(unseen)) {
    if (!lines || (character !== "\n" && character !== "\t")) count += run.length / character.length;
  }
  return count;
}
