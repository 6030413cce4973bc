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

/** The names that come more than once, in any case. A list's, such as `tag[]`, are meant to. */
export function repeatedNames(names: readonly string[]): string[] {
  const seen = new Set<string>();
  const repeated = names.filter((name) => seen.size === seen.add(name.toUpperCase().toLowerCase()).size);
  return [...new Set(repeated)].filter((name) => !name.endsWith("[]"));
}
