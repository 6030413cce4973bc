import { type EffectivePolicy as Effective, PolicyService } from "@gen/v1/policy_pb";
import { GlobeLock } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { Link } from "wouter";

import { useRead } from "@/api";
import { Editor } from "@/editor";
import { bytes, Card, CopyButton, count, Empty, Facts, Loaded, Row, Split, Untrusted } from "@/ui";

import { RuleList } from "./RuleList";
import { TestBox } from "./TestBox";
import { Labels, Warnings } from "./Verdict";

/** What binds a sandbox now. */
export function EffectivePolicy({ sandboxId }: { sandboxId: string }): ReactElement {
  const read = useRead(PolicyService.method.getEffectivePolicy, { sandboxId }, { on: ["task", "tenant", "secret"] });
  return (
    <Loaded read={read} lines={8}>
      {(effective) => (
        <Split
          aside={
            <>
              <TestBox sandboxId={sandboxId} />
              <Bounds effective={effective} />
            </>
          }
        >
          <Warnings warnings={effective.warnings} />
          <Network effective={effective} />
          <Confinement effective={effective} />
          {effective.policy.trim() && (
            <Card flush title={effective.fromPack ? "The pack's policy" : "The task's policy"} actions={<CopyButton text={effective.policy} label="Copy policy" />}>
              <Editor flush label="Policy" value={effective.policy} />
            </Card>
          )}
        </Split>
      )}
    </Loaded>
  );
}

function Network({ effective: { allow, deny, risky, rego } }: { effective: Effective }): ReactElement {
  if (allow.length === 0) {
    return (
      <Card title="Network">
        <Empty icon={GlobeLock} title="No network">
          The policy lets nothing out, so every connection is refused.
        </Empty>
      </Card>
    );
  }
  const description = (
    <>
      All else is refused.
      {rego && (
        <>
          {" "}
          The <Link href="/policies?tab=rego">tenant's Rego</Link> may refuse more.
        </>
      )}
    </>
  );
  return (
    <Card flush title="Network" description={description}>
      <RuleList title="Allowed" rules={allow} />
      <RuleList title="Denied, even where allowed" rules={deny} denies />
      <RuleList title="Risks that a ceiling states" rules={risky} />
    </Card>
  );
}

function words(list: string[]): ReactNode {
  return (
    list.length > 0 && (
      <Row gap={1}>
        {list.map((word) => (
          <code key={word}>
            <Untrusted text={word} />
          </code>
        ))}
      </Row>
    )
  );
}

function Confinement({ effective: { files, syscallProfile, syscalls } }: { effective: Effective }): ReactElement {
  const trees = (list: string[] = []): ReactNode => (list.includes("/") ? "Everything" : words(list) || "Nothing");
  return (
    <Card title="Files and system calls" description="Fixed when the sandbox started.">
      <Facts
        items={[
          ["Root", files?.scratchRoot ? "Writable, in a layer that ends with the sandbox" : "Read-only"],
          ["Can read", trees(files?.read)],
          ["Can write", trees(files?.write)],
          ["Stays read-only", words(files?.readOnly ?? [])],
          ["Denied", words(files?.deny ?? [])],
          ["Syscall profile", words([syscallProfile])],
          ["Added calls", words(syscalls)],
        ]}
      />
    </Card>
  );
}

function Bounds({ effective: { trust, labels, declared, maxWrites, maxRequests, maxUploadBytes } }: { effective: Effective }): ReactElement {
  return (
    <Card title="Limits" description="For the whole task.">
      <Facts
        items={[
          ["Risky writes", count(maxWrites)],
          ["Requests", maxRequests === undefined ? "No limit" : count(maxRequests)],
          ["Upload", maxUploadBytes === undefined ? "No limit" : bytes(maxUploadBytes)],
          ["Approval", declared.length > 0 ? `Once, before the start, for ${declared.join(", ")}` : "For each risky request"],
          ["Trust", trust],
          ["Labels", labels.length > 0 ? <Labels labels={labels} /> : "None"],
        ]}
      />
    </Card>
  );
}
