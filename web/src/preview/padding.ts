/** Blank space that is longer than any layout needs, and could push what follows out of view. */
export interface Padding {
  words: string;
  breaks: boolean;
}

const blank = /[ \t\r\n]{6,}/g;
const mostColumns = 64;
const mostBreaks = 5;
/** Past this many, marks are plain text, so that no input can freeze the page. */
const mostMarks = 200;

function paddingOf(run: string): Padding | undefined {
  const breaks = run.split("\n").length - 1;
  const tabs = run.split("\t").length - 1;
  if (breaks <= mostBreaks && run.length + 3 * tabs <= mostColumns) return undefined;
  const amounts = { "line break": breaks, space: run.split(" ").length - 1, tab: tabs, CR: run.split("\r").length - 1 };
  const words = Object.entries(amounts)
    .filter(([, amount]) => amount > 0)
    .map(([name, amount]) => `${amount.toLocaleString("en")} ${name}${amount > 1 ? "s" : ""}`);
  return { words: words.join(", "), breaks: breaks > 0 };
}

/** Splits text at its padding. */
export function foldPadding(text: string): (string | Padding)[] {
  const pieces: (string | Padding)[] = [];
  let plain = "";
  let end = 0;
  for (const { 0: run, index } of text.matchAll(blank)) {
    const padding = paddingOf(run);
    if (!padding) continue;
    plain += text.slice(end, index);
    end = index + run.length;
    if (pieces.length < 2 * mostMarks) {
      pieces.push(plain, padding);
      plain = "";
    } else {
      plain += `⟨${padding.words}⟩`;
    }
  }
  return [...pieces, plain + text.slice(end)];
}

export function hasPadding(text: string): boolean {
  return foldPadding(text).length > 1;
}
