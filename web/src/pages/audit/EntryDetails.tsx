import type { Entry } from "@gen/v1/audit_pb";
import { ArrowUpRight } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

import { CodeBlock, Facts, Id, LinkButton, Row, sentence, Time, Untrusted } from "@/ui";

import { AllowButton } from "./AllowButton";
import type { Proof } from "./proof";
import { ProofVerdict, ProofWorkings } from "./ProofSection";
import { RunSection } from "./RunSection";
import css from "./Timeline.module.css";
import { describe } from "./wording";

interface Props {
  entry: Entry;
  proof: Proof | undefined;
  keyNames: ReadonlyMap<string, string>;
  ofTenant: boolean;
}

/** All that is known of one entry, and what can be done about it. */
export function EntryDetails({ entry, proof, keyNames, ofTenant }: Props): ReactElement {
  const { type, details, keyId, taskId, sandboxId, runId } = entry;
  const { subject, note } = describe(entry);
  const failed = proof?.status === "failed";
  // A refusal at the gate is not the policy's, and a folded entry names no host.
  const allowable = type === "egress.denied" && taskId !== "" && Boolean(details.host) && !details.approval && !failed;
  const approval = idOf("apr", details.approval);
  const artifact = idOf("art", details.artifact);
  const keyName = keyNames.get(keyId);
  return (
    <div className={css.details}>
      {failed && <ProofVerdict proof={proof} />}
      {subject && <CodeBlock label="What it concerns" copy exact maxHeight={200} text={subject} />}
      {note && (
        <p className="muted small">
          <Untrusted text={note} />
        </p>
      )}
      {(allowable || approval || artifact) && (
        <Row>
          {allowable && <AllowButton denial={entry} />}
          {approval && <LinkButton size="small" icon={ArrowUpRight} href={`/approvals/${approval}`}>Open the approval</LinkButton>}
          {artifact && <LinkButton size="small" icon={ArrowUpRight} href={`/artifacts/${artifact}`}>Open the artifact</LinkButton>}
        </Row>
      )}
      {runId && type.startsWith("run.") && type !== "run.refused" && (
        <Section title="Run" remark="From the API, not the log">
          <RunSection runId={runId} withCommand={type !== "run.started"} />
        </Section>
      )}
      <Section title="Proof">
        {!failed && <ProofVerdict proof={proof} />}
        {proof?.checkpoint && <ProofWorkings proof={proof} />}
      </Section>
      <Section title="Entry">
        <Facts
          items={[
            ["Time", <Time at={entry.time} as="date" />],
            ["Type", <Untrusted text={type} mono />],
            ["Reported by", entry.source && <Untrusted text={entry.source} mono />],
            ["Key", keyId && <Row gap={1}>{keyName && <Untrusted text={keyName} />}<Id id={keyId} href={`/audit?key=${keyId}`} /></Row>],
            ["Task", ofTenant && taskId && <Id id={taskId} href={`/tasks/${taskId}?entry=${entry.number}`} />],
            ["Sandbox", sandboxId && <Id id={sandboxId} href={`/sandboxes/${sandboxId}`} />],
            ["Run", runId && <Id id={runId} copy />],
            ...Object.entries(details)
              .sort(([a], [b]) => a.localeCompare(b))
              .map(([name, value]): [string, ReactNode] => [labelOf(name), value && value !== subject && <Untrusted text={value} exact mono />]),
          ]}
        />
      </Section>
    </div>
  );
}

function idOf(kind: string, text: string | undefined): string | undefined {
  return text && new RegExp(`^${kind}_[0-9a-z]{26}$`).test(text) ? text : undefined;
}

const taken = ["time", "type", "reported_by", "key", "task", "sandbox", "run"];

/** A detail's name in words, apart from those of the entry's own fields. */
function labelOf(name: string): string {
  return taken.includes(name) ? `Its ${name.replace("_", " ")}` : sentence(name).replace(/sha256/i, "SHA-256").replace("mib", "MiB").replace("Cpus", "CPUs");
}

function Section({ title, remark, children }: { title: string; remark?: string; children: ReactNode }): ReactElement {
  return (
    <section className={css.section}>
      <Row justify="space-between">
        <h3>{title}</h3>
        {remark && <span className={css.remark}>{remark}</span>}
      </Row>
      {children}
    </section>
  );
}
