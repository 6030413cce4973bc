import type { ReactElement } from "react";

import { Badge, Field, Input, Row } from "@/ui";

/** The labels whose output somebody may read. Past `most`, they are counted. */
export function Cleared({ labels, most = labels.length }: { labels: readonly string[]; most?: number }): ReactElement {
  if (labels.length === 0) return <span className="muted">None</span>;
  if (labels.includes("*")) return <span>All labels</span>;
  return (
    <Row gap={1} nowrap={most < 4}>
      {labels.slice(0, most).map((label) => (
        <Badge key={label}>{label}</Badge>
      ))}
      {labels.length > most && <span className="muted">+{labels.length - most}</span>}
    </Row>
  );
}

export function ClearedField({ value, onValue }: { value: string; onValue: (text: string) => void }): ReactElement {
  return (
    <Field label="Cleared for" optional hint="The labels whose output it may read, with commas between them, or * for all.">
      <Input mono placeholder="pii" value={value} onValue={onValue} />
    </Field>
  );
}
