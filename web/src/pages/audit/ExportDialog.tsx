import { type ReactElement, useState } from "react";

import { download, tenant } from "@/api";
import { CodeBlock, Field, FormDialog, Select, toast } from "@/ui";

const formats = [
  ["jsonl", "JSON Lines, with proofs"],
  ["ocsf", "OCSF, for a SIEM"],
  ["otlp", "OTLP, for an OpenTelemetry collector"],
] as const;

export function ExportDialog({ onClose }: { onClose: () => void }): ReactElement {
  const [format, setFormat] = useState("jsonl");
  const verifiable = format === "jsonl";
  const name = `audit-${tenant}${verifiable ? "" : `.${format}`}.jsonl`;
  const submit = async (): Promise<void> => {
    await download(name, `/v1/audit/export?format=${format}`);
    toast(`Saved ${name}`);
  };
  return (
    <FormDialog title="Export the audit log" description="All of it, whatever the filters. The export is itself logged." action="Export" onSubmit={submit} onClose={onClose}>
      <Field label="Format" hint={verifiable ? "It can be verified without this instance, by the audit key." : "It carries no proofs, and leaves out entries whose details were dropped."}>
        <Select options={formats} value={format} onValue={setFormat} />
      </Field>
      <p className="muted small">The browser holds the whole file before it saves it. For millions of entries, use the CLI:</p>
      <CodeBlock label="The same with the CLI" copy text={`glovebox audit export ${name}${verifiable ? `\nglovebox audit verify ${name} --key audit.key` : ` --format ${format}`}`} />
    </FormDialog>
  );
}
