/** A number as it was written, since a double would round it. While it is being typed it may not be one. */
export class Numeral {
  constructor(readonly text: string) {}
}

/** Any value as JSON text that is being typed. */
export class Source {
  constructor(readonly source: string) {}
}

/** JSON that keeps its numbers and the order of its keys. */
export type Json = string | boolean | null | Numeral | Source | Json[] | Members;
export type Members = Map<string, Json>;

const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]|[^\s{}[\],:"]+/g;
const mostDepth = 256;

/** Throws an error that says what is wrong, also for a repeated key. */
export function parse(text: string): Json {
  JSON.parse(text);
  const tokens = text.match(token) ?? [];
  let at = 0;
  const read = (depth: number): Json => {
    if (depth > mostDepth) throw new SyntaxError(`It is nested more than ${mostDepth} deep`);
    const word = tokens[at++] ?? "";
    if (word === "[") {
      const items: Json[] = [];
      while (tokens[at] !== "]") items.push(read(depth + 1));
      at++;
      return items;
    }
    if (word === "{") {
      const members: Members = new Map();
      while (tokens[at] !== "}") {
        const key = read(depth) as string;
        if (members.has(key)) throw new SyntaxError(`The key ${JSON.stringify(key)} is given twice`);
        members.set(key, read(depth + 1));
      }
      at++;
      return members;
    }
    return /^[-\d]/.test(word) ? new Numeral(word) : (JSON.parse(word) as Json);
  };
  return read(0);
}

/** The value of a text, or what is wrong with it. */
export function attempt(text: string): Json | Error {
  try {
    return parse(text);
  } catch (error) {
    return error as Error;
  }
}

/** Lays a value out. What is being typed goes in as it is. */
export function print(value: Json, indent = ""): string {
  if (value instanceof Numeral) return value.text;
  if (value instanceof Source) return value.source;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const inner = `${indent}  `;
  if (value instanceof Map) {
    const lines = [...value].map(([key, member]) => `${inner}${JSON.stringify(key)}: ${print(member, inner)}`);
    return lines.length > 0 ? `{\n${lines.join(",\n")}\n${indent}}` : "{}";
  }
  const items = value.map((item) => print(item, inner));
  const line = items.join(", ");
  return line.length <= 80 && !line.includes("\n") ? `[${line}]` : `[\n${inner}${items.join(`,\n${inner}`)}\n${indent}]`;
}

/** Lays a text out if it is JSON. */
export function reprint(text: string): string {
  const value = attempt(text);
  return value instanceof Error ? text : print(value);
}
