import { repeatedNames } from "./form";

export interface Token {
  kind: "key" | "string" | "literal" | "mark";
  text: string;
}

export interface Json {
  /** The source's own tokens. Only the space between them differs, so no number is rounded and no key is dropped. */
  tokens: Token[];
  /** Keys that one object has more than once. */
  repeated: string[];
  /** What its keys and strings come to, with their escapes undone. */
  strings: string[];
  /** Whether an escape spells a plain letter or digit, which no encoder does. */
  disguised: boolean;
}

const mostDepth = 24;
const mostTokens = 20_000;
const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;

/** Lays out a JSON object or array. Undefined for other text, and for what is too deep or too long. */
export function layOut(text: string): Json | undefined {
  try {
    if (typeof JSON.parse(text) !== "object") return undefined;
  } catch {
    return undefined;
  }
  const words = text.match(token) ?? [];
  if (words.length > mostTokens) return undefined;
  const json: Json = { tokens: [], repeated: [], strings: [], disguised: false };
  const open: string[][] = [];
  const line = (): string => `\n${"  ".repeat(open.length)}`;
  const mark = (text: string): number => json.tokens.push({ kind: "mark", text });
  for (const [index, word] of words.entries()) {
    const next = words[index + 1] ?? "";
    if (word === "{" || word === "[") {
      if (open.push([]) > mostDepth) return undefined;
      mark(next === "}" || next === "]" ? word : word + line());
    } else if (word === "}" || word === "]") {
      json.repeated.push(...repeatedNames(open.pop() ?? []));
      mark(["{", "["].includes(words[index - 1] ?? "") ? word : line() + word);
    } else if (word === "," || word === ":") {
      mark(word === "," ? word + line() : ": ");
    } else if (word.startsWith('"')) {
      const meant = JSON.parse(word) as string;
      if (next === ":") open.at(-1)?.push(meant);
      json.strings.push(meant);
      json.disguised ||= /\\u00(3\d|[46][1-9a-f]|[57][0-9a])/i.test(word.replaceAll("\\\\", ""));
      json.tokens.push({ kind: next === ":" ? "key" : "string", text: word });
    } else {
      json.tokens.push({ kind: "literal", text: word });
    }
  }
  return json;
}
