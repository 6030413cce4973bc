import { Plus, X } from "lucide-react";
import { type ReactElement, useId } from "react";

import { Button, Input, Row, Select, Stack, TextArea, Untrusted } from "@/ui";

import { choicesOf, type Control, controlFor, itemControl } from "./draft";
import { type Json, Numeral, print, Source } from "./json";
import css from "./packs.module.css";
import { noteOn, type Property, type Schema, typeOf } from "./schema";

interface Props {
  property: Property;
  /** Undefined leaves the argument out. */
  value: Json | undefined;
  fault: string | undefined;
  onValue: (value: Json | undefined) => void;
}

/** One field of the form. It is no `Field`, since its label is a pack's text and a list has many controls. */
export function Argument({ property, value, fault, onValue }: Props): ReactElement {
  const id = useId();
  const { name, schema, required } = property;
  const control = controlFor(property, value);
  const note = fault ?? (schema.text("description") || noteOn(schema));
  const ties = { "aria-describedby": note ? `${id}-note` : undefined, "aria-invalid": fault ? true : undefined };
  // A required string can be empty on purpose.
  const set = (next: Json | undefined): void => onValue(next === "" && !required ? undefined : next instanceof Numeral && !next.text ? undefined : next);
  return (
    <div className={css.argument}>
      <div className={css.caption}>
        <label htmlFor={control === "list" ? undefined : id}>
          <Untrusted text={name} mono />
        </label>
        <span className={css.note}>
          {typeOf(schema)}
          {control === "json" && ", as JSON"}
        </span>
        {required && <span className={css.required}>Required</span>}
      </div>
      {control === "list" ? (
        <Items name={name} schema={schema} items={Array.isArray(value) ? value : []} ties={ties} onValue={(items) => onValue(items.length > 0 || required ? items : undefined)} />
      ) : (
        <Entry control={control} schema={schema} value={value} onValue={set} ties={{ id, "aria-required": required, ...ties }} />
      )}
      {note && (
        <div id={`${id}-note`} className={fault ? css.fault : css.note}>
          <Untrusted text={note} lines />
        </div>
      )}
    </div>
  );
}

type Ties = Record<string, string | boolean | undefined>;

const wordsOf = (value: Json): string => (typeof value === "string" && value ? value : print(value));

interface EntryProps {
  control: Control;
  schema: Schema;
  value: Json | undefined;
  /** It is an item of a list, and so cannot be left out. */
  item?: boolean;
  ties: Ties;
  onValue: (value: Json | undefined) => void;
}

function Entry({ control, schema, value, item, ties, onValue }: EntryProps): ReactElement {
  const fallback = schema.get("default");
  const placeholder = fallback === undefined || item ? undefined : `Default: ${wordsOf(fallback)}`;
  const text = typeof value === "string" ? value : "";
  const source = value === undefined ? "" : print(value);
  const rows = (typed: string, least: number): number => Math.min(16, Math.max(least, typed.split("\n", 16).length));
  switch (control) {
    case "line":
      return <Input mono {...ties} placeholder={placeholder} value={text} onValue={onValue} />;
    case "lines":
      return <TextArea mono {...ties} rows={rows(text, 5)} placeholder={placeholder} value={text} onValue={onValue} />;
    case "number":
      return <Input mono {...ties} placeholder={placeholder} value={source} onValue={(typed) => onValue(new Numeral(typed.trim()))} />;
    case "choice": {
      const choices = choicesOf(schema);
      const options = choices.map((choice) => [print(choice), wordsOf(choice)] as const);
      return (
        <Select {...ties} options={item ? options : [["", placeholder ?? "Not set"], ...options]} value={source} onValue={(chosen) => onValue(choices.find((choice) => print(choice) === chosen))} />
      );
    }
    default: {
      const example = schema.types.includes("array") ? "[ ]" : schema.types.includes("object") ? "{ }" : undefined;
      return <TextArea mono {...ties} rows={rows(source, 2)} placeholder={placeholder ?? example} value={source} onValue={(typed) => onValue(new Source(typed))} />;
    }
  }
}

function Items({ name, schema, items, ties, onValue }: { name: string; schema: Schema; items: Json[]; ties: Ties; onValue: (items: Json[]) => void }): ReactElement {
  const control = itemControl(schema);
  const fresh = control === "choice" ? (choicesOf(schema.items)[0] ?? null) : control === "number" ? new Numeral("") : "";
  const fallback = schema.get("default");
  return (
    <Stack gap={1}>
      {items.map((value, index) => (
        <div key={index} className={css.item}>
          <Entry item control={control} schema={schema.items} value={value} ties={{ ...ties, "aria-label": `${name} ${index + 1}` }} onValue={(next) => onValue(items.with(index, next ?? null))} />
          <Button variant="quiet" icon={X} label={`Remove ${name} ${index + 1}`} onClick={() => onValue(items.toSpliced(index, 1))} />
        </div>
      ))}
      <Row>
        <Button size="small" icon={Plus} aria-label={`Add item to ${name}`} aria-describedby={ties["aria-describedby"] as string | undefined} onClick={() => onValue([...items, fresh])}>
          Add item
        </Button>
        {items.length === 0 && fallback !== undefined && (
          <span className={css.note}>
            Default: <Untrusted text={print(fallback)} lines />
          </span>
        )}
      </Row>
    </Stack>
  );
}
