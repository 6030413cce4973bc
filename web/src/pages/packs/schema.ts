import { attempt, type Json, type Members, print } from "./json";

const mostHops = 16;
const mostRows = 400;
const mostDepth = 5;

/** One schema of a JSON Schema document, with its `$ref` followed. */
export class Schema {
  private readonly own: Members;

  private constructor(
    node: Json | undefined,
    private readonly root: Json,
  ) {
    this.own = new Map(node instanceof Map ? node : []);
    for (let hops = 0, ref = this.own.get("$ref"); typeof ref === "string" && hops < mostHops; hops++) {
      const target = pointed(root, ref);
      if (!(target instanceof Map)) break;
      for (const [keyword, value] of target) if (!this.own.has(keyword)) this.own.set(keyword, value);
      ref = target.get("$ref");
    }
  }

  static of(text: string): Schema {
    const root = attempt(text);
    return root instanceof Error ? new Schema(undefined, null) : new Schema(root, root);
  }

  get(keyword: string): Json | undefined {
    return this.own.get(keyword);
  }

  /** A keyword's string, or its other value as JSON. Empty if it is missing. */
  text(keyword: string): string {
    const value = this.get(keyword);
    return typeof value === "string" ? value : value === undefined ? "" : print(value);
  }

  /** The items of a keyword that has one or a list. */
  list(keyword: string): Json[] {
    const value = this.get(keyword);
    return Array.isArray(value) ? value : value === undefined ? [] : [value];
  }

  get types(): string[] {
    return this.list("type").filter((type) => typeof type === "string");
  }

  /** The only values that it admits, if it names them. */
  get choices(): Json[] {
    const only = this.get("const");
    return only === undefined ? this.list("enum") : [only];
  }

  get items(): Schema {
    return new Schema(this.get("items"), this.root);
  }

  get alternatives(): Schema[] {
    return [...this.list("oneOf"), ...this.list("anyOf")].map((node) => new Schema(node, this.root));
  }

  /** Its own, and those of its `allOf`. */
  get properties(): Property[] {
    const parts = [this, ...this.list("allOf").map((node) => new Schema(node, this.root))];
    const required = new Set(parts.flatMap((part) => part.list("required")));
    const found = new Map<string, Property>();
    for (const members of parts.map((part) => part.get("properties"))) {
      for (const [name, node] of members instanceof Map ? members : []) {
        if (!found.has(name)) found.set(name, { name, schema: new Schema(node, this.root), required: required.has(name) });
      }
    }
    return [...found.values()];
  }
}

export interface Property {
  name: string;
  schema: Schema;
  required: boolean;
}

/** The keys that a JSON pointer passes. */
export function stepsOf(pointer: string): string[] {
  return pointer.split("/").slice(1).map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

function pointed(root: Json, ref: string): Json | undefined {
  return stepsOf(ref).reduce<Json | undefined>((node, step) => (node instanceof Map ? node.get(step) : Array.isArray(node) ? node[Number(step)] : undefined), root);
}

/** Such as `list of strings`. */
export function typeOf(schema: Schema): string {
  const types = new Set(schema.types.length > 0 ? schema.types : schema.alternatives.flatMap((each) => each.types));
  const [item, other] = schema.items.types;
  const list = item && !other ? `list of ${item === "array" ? "list" : item}s` : "list";
  return [...types].map((type) => (type === "array" ? list : type)).join(" or ") || (schema.choices.length > 0 ? "choice" : "any");
}

function span(schema: Schema, least: string, most: string, unit = ""): string {
  const [from, to] = [schema.text(least), schema.text(most)];
  const units = unit && ` ${unit}${(to || from) === "1" ? "" : "s"}`;
  return from && to ? `${from} to ${to}${units}` : from ? `at least ${from}${units}` : to && `at most ${to}${units}`;
}

const prefixes = { exclusiveMinimum: "above", exclusiveMaximum: "below", multipleOf: "a multiple of", format: "format", pattern: "matches" };
const unworded = ["oneOf", "anyOf", "not", "if", "patternProperties", "dependentRequired", "dependentSchemas", "prefixItems", "contains", "propertyNames"];

/** What a value must keep to beside its type and its choices, in words. */
function boundsOf(schema: Schema): string[] {
  return [
    span(schema, "minimum", "maximum"),
    span(schema, "minLength", "maxLength", "character"),
    span(schema, "minItems", "maxItems", "item"),
    ...Object.entries(prefixes).map(([keyword, words]) => schema.text(keyword) && `${words} ${schema.text(keyword)}`),
    schema.get("uniqueItems") === true ? "no repeats" : "",
    schema.get("x-workspace-file") === true ? "a file of the workspace" : "",
    hasMore(schema) ? "more rules in the JSON" : "",
  ].filter(Boolean);
}

/** Its bounds on one line, after whatever else there is to say. */
export function noteOn(schema: Schema, first = ""): string {
  return [first, ...boundsOf(schema)].filter(Boolean).join(" · ").replace(/^[a-z]/, (letter) => letter.toUpperCase());
}

/** Whether it has rules that only its JSON shows. */
export function hasMore(schema: Schema): boolean {
  return unworded.some((keyword) => schema.get(keyword) !== undefined);
}

/** Every property with those inside it, in reading order. It is cut short where a schema is recursive or vast. */
export function outline(root: Schema): { rows: (Property & { depth: number })[]; cut: boolean } {
  const rows: (Property & { depth: number })[] = [];
  let cut = false;
  const walk = (schema: Schema, above: unknown[]): void => {
    const holder = schema.types.includes("array") ? schema.items : schema;
    const members = holder.get("properties") ?? holder.get("allOf");
    for (const property of holder.properties) {
      if (rows.length >= mostRows || above.length >= mostDepth || above.includes(members)) return void (cut = true);
      rows.push({ ...property, depth: above.length });
      walk(property.schema, [...above, members]);
    }
  };
  walk(root, []);
  return { rows, cut };
}
