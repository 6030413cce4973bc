import { type ReactElement, useMemo, useState } from "react";

import { Badge, Card, CodeBlock, Row, Segmented, Untrusted } from "@/ui";

import { print, reprint } from "./json";
import css from "./packs.module.css";
import { hasMore, noteOn, outline, type Property, Schema, typeOf } from "./schema";

const views = [
  ["fields", "Fields"],
  ["json", "JSON"],
] as const;

/** A schema as a list of its fields, or as it is written. */
export function SchemaCard({ title, text }: { title: string; text: string }): ReactElement {
  const [view, setView] = useState<"fields" | "json">("fields");
  const schema = useMemo(() => Schema.of(text), [text]);
  const { rows, cut } = useMemo(() => outline(schema), [schema]);
  return (
    <Card title={title} flush={view === "fields"} actions={<Segmented label={`${title} view`} value={view} options={views} onValue={setView} />}>
      {view === "json" ? (
        <CodeBlock label={`${title} schema`} text={reprint(text)} copy />
      ) : (
        <ul className={css.fields} aria-label={title}>
          {rows.map((row, index) => (
            <Described key={index} {...row} />
          ))}
          {rows.length === 0 && <li className="muted">It names no fields.</li>}
          {(cut || hasMore(schema)) && <li className="muted">The JSON has more than this list shows.</li>}
        </ul>
      )}
    </Card>
  );
}

function Described({ name, schema, required, depth }: Property & { depth: number }): ReactElement {
  const choices = [...schema.choices, ...schema.items.choices];
  const fallback = schema.get("default");
  const notes = noteOn(schema, fallback === undefined ? "" : `default ${print(fallback)}`);
  return (
    <li>
      <div className={depth > 0 ? css.nested : undefined} style={{ marginLeft: 16 * Math.max(0, depth - 1) }}>
        <Row>
          <strong>
            <Untrusted text={name} mono />
          </strong>
          <span className="muted">{typeOf(schema)}</span>
          {required && <Badge tone="accent">Required</Badge>}
        </Row>
        {schema.text("description") && (
          <p>
            <Untrusted text={schema.text("description")} lines />
          </p>
        )}
        {choices.length > 0 && (
          <p className="muted">
            One of <Untrusted text={choices.map((choice) => print(choice)).join(", ")} mono />
          </p>
        )}
        {notes && (
          <p className="muted">
            <Untrusted text={notes} lines />
          </p>
        )}
      </div>
    </li>
  );
}
