import { namesOf, repeatedNames } from "./form";
import type { Payload } from "./payload";

/** A sentence, unless there is nothing to say. */
export type Warning = string | false | undefined;

/** Searching more of a text would freeze the page. */
export const searched = 1 << 20;

export const list: Intl.ListFormat = new Intl.ListFormat("en-GB");

/** The name where one can begin in a form or in JSON, so not in `payment_method`. PHP takes a dot for its `_`. */
const methodField = /(^|[&;="'{,[])[\s+\\]{0,64}[_.]method\b/i;

function repeats(subject: string, names: string[]): Warning {
  const named = [...new Set(names)].map((name) => `“${name.slice(0, 40)}”`);
  const few = named.length > 3 ? [...named.slice(0, 3), "others"] : named;
  return named.length > 0 && `${subject} has ${list.format(few)} more than once. Servers differ on which one counts.`;
}

/** Warns of a form's or a query's repeated fields. A list's, such as `tag[]`, are meant to repeat. */
export function repeatedFields(subject: string, text: string): Warning {
  return repeats(subject, repeatedNames(namesOf(text).filter((name) => !name.endsWith("[]"))));
}

/** The ways in which a server could read a payload otherwise than the page shows it. */
export function disguisesOf({ noun, type, encoding, isForm, whole, expansion, text = "", json }: Payload): Warning[] {
  const start = text.slice(0, searched);
  const charset = [...type.matchAll(/charset\s*=\s*"?([\w-]{1,32})/g)].map((match) => match[1] ?? "").find((name) => !/^(utf-?8|us-ascii)$/.test(name));
  const likeJson = (type.includes("json") ? /[[{]/ : /^\s*[[{]/).test(text);
  const names = [...(json?.strings ?? []), ...(isForm ? namesOf(start) : [])];
  return [
    expansion?.whole === false && "The body is compressed, and only a part of what it expands to is shown. It is too large, damaged, or has more after its end.",
    encoding !== "" && encoding !== expansion?.format && `The body is declared as encoded (${encoding.slice(0, 40)}). The server may read other content than is shown here.`,
    expansion && encoding === "" && "The body is shown expanded, but the request does not declare it as compressed. The server may read the bytes under Raw.",
    expansion?.annotated && "The gzip header has a name, a comment or other fields, which only Raw and Hex show.",
    charset !== undefined && `The body is declared as ${charset}, and shown as UTF-8. The server may read other text.`,
    whole && likeJson && !json && `The JSON in the ${noun} is too long, too deep or malformed, so it is shown as it is. It was not checked for repeated keys or escapes.`,
    json && repeats("An object in the JSON", json.repeated),
    json?.disguised && "The JSON spells plain letters or digits as \\u escapes, which hides what it says.",
    isForm && json && start.includes("=") && "The body is shown as JSON, but may be taken for a form. The server would then split it at each & and =.",
    isForm && repeatedFields("The form", start),
    noun === "body" && [start, ...names].some((each) => methodField.test(each)) && "The body names “_method”, which some servers use in place of the request's method.",
  ];
}
