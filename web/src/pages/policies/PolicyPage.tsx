import { Code } from "@connectrpc/connect";
import { type NamedPolicy, PolicyService } from "@gen/v1/policy_pb";
import { SandboxService } from "@gen/v1/sandbox_pb";
import { Box, Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";
import { useLocation } from "wouter";

import { codeOf, useCan, useChange, useRead } from "@/api";
import { Button, Card, Confirm, LinkButton, Loaded, Notice, Page, Time, toast } from "@/ui";

import { useDraft, useHasDraft } from "./drafts";
import { Workbench } from "./Workbench";

const parents = [{ href: "/policies", label: "Policies" }];

export function PolicyPage({ name }: { name: string }): ReactElement {
  const read = useRead(PolicyService.method.getPolicy, { name }, { on: ["policy"] });
  const hasDraft = useHasDraft();
  const gone = read.error !== null && codeOf(read.error) === Code.NotFound;
  const rescued = gone && hasDraft(`policy.${name}`);
  if (!rescued && (gone || !read.data)) {
    return (
      <Page title={name} parents={parents}>
        <Card>
          <Loaded read={read} lines={10}>
            {() => null}
          </Loaded>
        </Card>
      </Page>
    );
  }
  return <Stored name={name} policy={read.data} gone={gone} refetch={read.refetch} />;
}

interface StoredProps {
  name: string;
  policy: NamedPolicy | undefined;
  /** It has been deleted, and only an edit of it is left. */
  gone: boolean;
  refetch: () => Promise<unknown>;
}

function Stored({ name, policy, gone, refetch }: StoredProps): ReactElement {
  const stored = policy?.policy ?? "";
  const edit = useDraft(`policy.${name}`, stored);
  const draft = { ...edit, behind: edit.behind && !gone };
  const put = useChange(PolicyService.method.putPolicy);
  const remove = useChange(PolicyService.method.deletePolicy);
  const mayPut = useCan(PolicyService.method.putPolicy);
  const mayRun = useCan(SandboxService.method.createSandbox);
  const [saving, setSaving] = useState(false);
  const [deleting, setDeleting] = useState(false);
  const [, navigate] = useLocation();

  const save = async (): Promise<void> => {
    setSaving(true);
    const done = await put.mutateAsync({ name, policy: draft.text, previous: gone ? undefined : draft.base, onlyNew: gone }).catch(() => undefined);
    await refetch();
    setSaving(false);
    if (!done) return;
    draft.saved(done.policy);
    toast(`Saved ${name}.`);
  };
  const confirmDelete = async (): Promise<void> => {
    await remove.mutateAsync({ name });
    draft.discard();
    toast(`Deleted ${name}.`);
    navigate("/policies");
  };
  const actions = !gone && (
    <>
      {mayRun && (
        <LinkButton icon={Box} href={`/sandboxes?new=1&policy=${name}`}>
          New sandbox
        </LinkButton>
      )}
      {mayPut && (
        <Button variant="danger" icon={Trash2} onClick={() => setDeleting(true)}>
          Delete
        </Button>
      )}
    </>
  );
  const description = (
    <>
      Use it with <code>--policy @{name}</code>. A task keeps the text that it was made with.
    </>
  );
  // A conflict has a notice of its own, and is over once that has been dealt with.
  const error = put.error && codeOf(put.error) !== Code.Aborted ? put.error : undefined;
  return (
    <Page title={name} parents={parents} description={description} actions={actions}>
      <Workbench
        title="Policy"
        description={!gone && <>Updated <Time at={policy?.updatedAt} /></>}
        stored={stored}
        draft={draft}
        saving={saving}
        error={error}
        onSave={mayPut ? () => void save() : undefined}
      >
        {gone && (
          <Notice tone="warn" title="Someone deleted this policy while you were editing">
            Your changes are still here. Save to store it again.
          </Notice>
        )}
      </Workbench>
      {deleting && (
        <Confirm title={`Delete ${name}?`} action="Delete policy" onClose={() => setDeleting(false)} onConfirm={confirmDelete}>
          New tasks that name it will be refused. Tasks that were made with it keep their text.
        </Confirm>
      )}
    </Page>
  );
}
