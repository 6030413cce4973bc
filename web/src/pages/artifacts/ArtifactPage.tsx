import { ApprovalService } from "@gen/v1/approval_pb";
import { type Artifact, ArtifactService } from "@gen/v1/artifact_pb";
import { FileUp, ShieldCheck } from "lucide-react";
import { type ReactElement, useState } from "react";

import { useCan, useChange, useRead } from "@/api";
import { Exact } from "@/preview";
import { Button, bytes, Card, Confirm, countHidden, Facts, FormDialog, Id, Labels, LinkButton, Loaded, Notice, Page, Split, Time, toast, Untrusted } from "@/ui";

import { Content } from "./Content";
import { Standing } from "./Standing";
import { nameOf, sourceOf } from "./words";

const { getArtifact, promoteArtifact, rejectArtifact } = ArtifactService.method;

export function ArtifactPage({ id }: { id: string }): ReactElement {
  const read = useRead(getArtifact, { id });
  const artifact = read.data;
  const [dialog, setDialog] = useState<"promote" | "reject">();
  const may = useCan(promoteArtifact);
  const actions = may && artifact?.state === "staged" && (
    <>
      <Button variant="danger" onClick={() => setDialog("reject")}>
        Reject
      </Button>
      {!artifact.approvalId && (
        <Button variant="primary" icon={FileUp} onClick={() => setDialog("promote")}>
          Promote
        </Button>
      )}
    </>
  );
  return (
    <Page
      title="Artifact"
      heading={artifact && <Exact text={nameOf(artifact)} />}
      badges={artifact && <Standing artifact={artifact} />}
      parents={[{ href: "/artifacts", label: "Artifacts" }]}
      actions={actions}
    >
      <Loaded read={read}>
        {(artifact) => (
          <Split aside={<About artifact={artifact} />}>
            {artifact.state === "staged" && artifact.approvalId && (
              <Notice tone="accent" icon={ShieldCheck} title="Its promotion waits at the gate" action={<LinkButton href={`/approvals/${artifact.approvalId}`}>Open the approval</LinkButton>}>
                It is published as soon as that is approved.
              </Notice>
            )}
            {countHidden(artifact.path) > 0 && <Notice tone="warn">Its path has invisible or direction-changing characters, shown by their codes.</Notice>}
            <Content artifact={artifact} height={560} />
            {dialog === "promote" && <Promote artifact={artifact} onClose={() => setDialog(undefined)} />}
            {dialog === "reject" && <Reject artifact={artifact} onClose={() => setDialog(undefined)} />}
          </Split>
        )}
      </Loaded>
    </Page>
  );
}

function About({ artifact }: { artifact: Artifact }): ReactElement {
  const { id, path, sha256, labels, taskId, sandboxId, runId, approvalId, publishedAs, expiresAt } = artifact;
  return (
    <Card title="About">
      <Facts
        items={[
          ["Path", path && <span className="mono"><Exact text={path} /></span>],
          ["Source", sourceOf(artifact)],
          ["Size", !artifact.withheld && bytes(artifact.size)],
          ["Labels", labels.length > 0 && <Labels labels={labels} />],
          ["Task", <Id id={taskId} href={`/tasks/${taskId}`} />],
          ["Run", runId && <Id id={runId} href={`/tasks/${taskId}?run=${runId}`} />],
          ["Sandbox", sandboxId && <Id id={sandboxId} href={`/sandboxes/${sandboxId}`} />],
          ["Approval", approvalId && <Id id={approvalId} href={`/approvals/${approvalId}`} />],
          ["Made", <Time at={artifact.createdAt} as="date" />],
          [artifact.state === "expired" ? "Expired" : "Expires", expiresAt && <Time at={expiresAt} as="date" />],
          ["Promoted", artifact.promotedAt && <Time at={artifact.promotedAt} as="date" />],
          ["Published as", publishedAs && <Untrusted text={publishedAs} mono />],
          ["SHA-256", sha256 && <span className="mono">{sha256}</span>],
          ["Artifact", <Id id={id} copy />],
        ]}
      />
    </Card>
  );
}

interface DialogProps {
  artifact: Artifact;
  onClose: () => void;
}

function Promote({ artifact, onClose }: DialogProps): ReactElement {
  const promote = useChange(promoteArtifact);
  const approves = useCan(ApprovalService.method.approve) && !artifact.withheld;
  const submit = async (): Promise<void> => {
    const { state } = await promote.mutateAsync({ id: artifact.id, sha256: artifact.sha256 });
    toast(state === "promoted" ? "Promoted and published." : "Asked. It needs somebody else's approval.");
  };
  return (
    <FormDialog title="Promote this artifact?" action={approves ? "Approve and promote" : "Ask for approval"} onSubmit={submit} onClose={onClose}>
      <p>
        <strong>
          <Exact text={nameOf(artifact)} />
        </strong>{" "}
        goes to the published bucket, from which Glovebox never deletes it.
      </p>
      <p className="muted">
        {approves ? "This counts as your approval at the gate. If the two-person rule or a standing rule wants another's, it waits for that." : "It waits at the gate until an approver agrees."}
      </p>
      {artifact.labels.length > 0 && <Notice tone="warn">It is labelled {artifact.labels.join(", ")}. Once it is promoted, keys that are not cleared for that can read it.</Notice>}
    </FormDialog>
  );
}

function Reject({ artifact, onClose }: DialogProps): ReactElement {
  const reject = useChange(rejectArtifact);
  const confirm = async (): Promise<void> => {
    await reject.mutateAsync({ id: artifact.id });
    toast("Rejected. Its bytes are deleted.");
  };
  return (
    <Confirm title="Reject this artifact?" action="Reject and delete" onConfirm={confirm} onClose={onClose}>
      The bytes of{" "}
      <strong>
        <Exact text={nameOf(artifact)} />
      </strong>{" "}
      are deleted for good{artifact.approvalId && ", and its promotion is denied"}.
    </Confirm>
  );
}
