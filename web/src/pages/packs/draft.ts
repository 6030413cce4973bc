import { attempt, type Json, type Members, Numeral, print, Source } from "./json";
import type { Property, Schema } from "./schema";

/** A call's arguments, as a form has them or as JSON text. */
export type Draft = Members | string;

export type Control = "line" | "lines" | "number" | "choice" | "list" | "json";

const prose = /(^|_)(code|script|source|command|content|body|text|message|prompt|patch|sql|html|markdown|stdin)$/i;
const numeral = /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i;

/** The values that a choice offers. */
export function choicesOf(schema: Schema): Json[] {
  return schema.choices.length > 0 ? schema.choices : [true, false];
}

function scalarControl(schema: Schema): Control {
  const types = schema.types.filter((type) => type !== "null").join();
  if (schema.choices.length > 0 || types === "boolean") return "choice";
  return types === "string" ? "line" : types === "number" || types === "integer" ? "number" : "json";
}

/** Whether a control can show a value just as it is. Browsers change the line ends in a field. */
function holds(control: Control, schema: Schema, value: Json): boolean {
  switch (control) {
    case "line":
    case "lines":
      return typeof value === "string" && !(control === "line" ? /[\r\n]/ : /\r/).test(value);
    case "number":
      return value instanceof Numeral;
    case "choice":
      return !(value instanceof Source) && choicesOf(schema).some((choice) => print(choice) === print(value));
    case "list":
      return Array.isArray(value) && value.every((item) => holds(itemControl(schema), schema.items, item));
    case "json":
      return false;
  }
}

export function itemControl(list: Schema): Control {
  return scalarControl(list.items);
}

/** The control for an argument. Whatever no other can express is typed as JSON. */
export function controlFor({ name, schema }: Property, value: Json | undefined): Control {
  let control = scalarControl(schema);
  if (control === "line" && (prose.test(name) || Number(schema.text("maxLength")) > 16_384 || schema.text("contentMediaType"))) control = "lines";
  if (schema.types.join() === "array" && !schema.get("prefixItems") && itemControl(schema) !== "json") control = "list";
  return value === undefined || holds(control, schema, value) ? control : "json";
}

const isBlank = (value: Json): boolean => value instanceof Source && !value.source.trim();

export function textOf(draft: Draft): string {
  return typeof draft === "string" ? draft : print(new Map([...draft].filter(([, value]) => !isBlank(value))));
}

/** The form of a text, or why it has none. */
export function formOf(text: string): Members | Error {
  const value = attempt(text.trim() || "{}");
  return value instanceof Map || value instanceof Error ? value : new Error("The arguments must be a JSON object");
}

function faultOf(value: Json): string | undefined {
  if (value instanceof Numeral && !numeral.test(value.text)) return "Write a number, such as 42 or 0.5.";
  if (Array.isArray(value)) return value.map(faultOf).find(Boolean);
  const parsed = value instanceof Source && attempt(value.source);
  return parsed instanceof Error ? `This is not JSON. ${parsed.message}` : undefined;
}

/** What keeps a form from being sent, by argument. The tool layer checks all the rest. */
export function faultsOf(form: Members, properties: Property[]): Map<string, string> {
  const given = new Map([...form].filter(([, value]) => !isBlank(value)));
  const faults = new Map<string, string>();
  for (const { name, schema, required } of properties) {
    if (required && !given.has(name) && schema.get("default") === undefined) faults.set(name, "This is required.");
  }
  for (const [name, value] of given) {
    const fault = faultOf(value);
    if (fault) faults.set(name, fault);
  }
  return faults;
}
