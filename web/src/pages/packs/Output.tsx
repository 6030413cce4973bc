import type { CallResult, Media } from "@gen/tools/v1/pack_pb";
import { Download } from "lucide-react";
import { memo, type ReactElement, useMemo, useState } from "react";

import { save } from "@/api";
import { Preview } from "@/preview";
import { Button, bytes, CodeBlock, Id, Row, Segmented, Stack, Untrusted } from "@/ui";

import { attempt, type Json, print } from "./json";
import css from "./packs.module.css";
import { Schema } from "./schema";

const views = [
  ["fields", "Fields"],
  ["json", "JSON"],
] as const;

const mostFields = 100;

/** What a call returned. All of it is the pack's word. Typing the next arguments does not lay it out again. */
export const Output = memo(function Output({ result: { outputJson, media, artifacts }, schema }: { result: CallResult; schema: string }): ReactElement {
  const [view, setView] = useState<"fields" | "json">("fields");
  const output = useMemo(() => attempt(outputJson), [outputJson]);
  // The tool layer sorts an output's keys. Its author's order says better what matters.
  const order = useMemo(() => Schema.of(schema).properties.map(({ name }) => name), [schema]);
  const place = (name: string): number => (order.includes(name) ? order.indexOf(name) : order.length);
  const fields = output instanceof Map && output.size > 0 && output.size <= mostFields ? [...output].sort(([a], [b]) => place(a) - place(b)) : undefined;
  return (
    <>
      {fields && (
        <Row>
          <Segmented label="Result view" value={view} options={views} onValue={setView} />
        </Row>
      )}
      {fields && view === "fields" ? (
        <dl className={css.output}>
          {fields.map(([name, value]) => (
            <Member key={name} name={name} value={value} />
          ))}
        </dl>
      ) : (
        outputJson && <CodeBlock label="Output" text={output instanceof Error ? outputJson : print(output)} copy />
      )}
      {media.map((item, index) => (
        <Medium key={index} item={item} />
      ))}
      {artifacts.length > 0 && (
        <Stack gap={1} className="small">
          <h3>Staged artifacts</h3>
          {artifacts.map(({ id, path, size }) => (
            <Row key={id} nowrap>
              <Id id={id} href={`/artifacts/${id}`} />
              <Untrusted text={path} mono cut />
              <span className="muted nowrap">{bytes(size)}</span>
            </Row>
          ))}
        </Stack>
      )}
    </>
  );
});

function Member({ name, value }: { name: string; value: Json }): ReactElement {
  const text = typeof value === "string" ? value : print(value);
  const block = text.includes("\n") || text.length > 120;
  return (
    <div className={block ? css.block : undefined}>
      <dt>
        <Untrusted text={name} mono />
      </dt>
      <dd>{block ? <CodeBlock label={name} text={text} copy maxHeight={320} /> : text ? <Untrusted text={text} mono /> : <span className="muted">Empty</span>}</dd>
    </div>
  );
}

function Medium({ item: { name, data } }: { item: Media }): ReactElement {
  const content = useMemo(() => new Uint8Array(data), [data]);
  const download = <Button variant="quiet" size="small" icon={Download} label="Download" onClick={() => save(name || "media", content)} />;
  return (
    <Stack gap={1}>
      <span className="muted small">
        <Untrusted text={name} mono cut />
      </span>
      <Preview name={name} content={content} cut={false} height={360} actions={download} />
    </Stack>
  );
}
