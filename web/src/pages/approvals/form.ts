import { unescaped } from "./url";

export type Pair = readonly [name: string, value: string];

const mostFields = 500;

/** A form's or a query's fields, decoded and in order, repeats included. Undefined where decoding would be a guess. */
export function fieldsOf(text: string): Pair[] | undefined {
  const fields = text.split("&");
  if (fields.length > mostFields || !fields.every((field) => /^[^=\s]+=/.test(field))) return undefined;
  const decode = (part: string): string => decodeURIComponent(part.replaceAll("+", " "));
  try {
    return fields.map((field) => [decode(field.slice(0, field.indexOf("="))), decode(field.slice(field.indexOf("=") + 1))]);
  } catch {
    return undefined;
  }
}

/** The names of a form's or a query's fields as a lenient server reads them, however malformed it is. */
export function namesOf(text: string): string[] {
  return text.split("&").filter(Boolean).map((field) => unescaped(field.replace(/=.*/s, "").replaceAll("+", " ")));
}

/** The names that come more than once, in any case. */
export function repeatedNames(names: readonly string[]): string[] {
  const seen = new Set<string>();
  return [...new Set(names.filter((name) => seen.size === seen.add(name.toUpperCase().toLowerCase()).size))];
}
