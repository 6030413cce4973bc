import { applyPatch, structuredPatch } from "diff";
import { type ReactElement, type ReactNode, useState } from "react";

import { Editor, type EditorProps } from "@/editor";
import { Badge, Button, Card, Confirm, CopyButton, Dialog, Notice, plural, Refusal, Row, State } from "@/ui";
import { Diff } from "@/ui/Diff";

import type { Check } from "./checks";
import type { Draft } from "./drafts";
import { Warnings } from "./Verdict";

interface Props extends Pick<EditorProps, "label" | "language" | "mark" | "placeholder" | "ref"> {
  title: ReactNode;
  description?: ReactNode;
  stored: string;
  draft: Draft;
  check?: Check;
  /** Without it the text is read-only. */
  onSave?: () => void;
  /** The words on the button. */
  action?: string;
  /** It may be saved without a change. */
  unsaved?: boolean;
  saving?: boolean;
  error?: unknown;
}

/** A stored text in an editor, with its checks, its unsaved changes and those that someone else made meanwhile. */
export function Sheet({ title, description, stored, draft, check, onSave, action = "Save", unsaved, saving, error, ...editor }: Props): ReactElement {
  const [dialog, setDialog] = useState<"discard" | "behind">();
  const close = (): void => setDialog(undefined);
  const savable = (draft.dirty || unsaved) && !(check?.unreadable && check.state === "invalid");
  const save = (): void => {
    if (draft.behind) setDialog("behind");
    else if (savable && !saving) onSave?.();
  };
  const actions = (
    <Row>
      {check && <CheckState check={check} />}
      {draft.dirty && !unsaved && <Badge tone="accent">Unsaved</Badge>}
      <CopyButton text={draft.text} label={`Copy: ${editor.label}`} />
      {onSave && draft.dirty && (
        <Button size="small" onClick={() => setDialog("discard")}>
          Discard
        </Button>
      )}
      {onSave && (
        <Button size="small" variant="primary" disabled={!savable} busy={saving} onClick={save}>
          {action}
        </Button>
      )}
    </Row>
  );
  return (
    <>
      {draft.behind && !saving ? (
        <Notice tone="warn" title="Someone changed this while you were editing" action={<Button onClick={() => setDialog("behind")}>Review</Button>}>
          Your changes are still here.
        </Notice>
      ) : (
        <Refusal error={error} />
      )}
      <Card flush title={title} description={description} actions={actions}>
        <Editor flush {...editor} value={draft.text} onValue={onSave && draft.setText} onSave={onSave && save} faults={check?.faults} minLines={onSave ? 18 : 8} maxHeight="64dvh" />
      </Card>
      <Warnings warnings={check?.warnings ?? []} />
      {dialog === "discard" && (
        <Confirm title="Discard your changes?" action="Discard" onClose={close} onConfirm={async () => draft.discard()}>
          <Diff label="Your changes" before={draft.base} after={draft.text} />
        </Confirm>
      )}
      {dialog === "behind" && <Behind stored={stored} draft={draft} onClose={close} />}
    </>
  );
}

function CheckState({ check: { state, faults } }: { check: Check }): ReactElement {
  if (state === "unknown") return <State state={state}>Not checked</State>;
  if (state === "checking") return <State state={state} />;
  return <State state={state} tone={state === "valid" ? "good" : "bad"}>{state === "valid" ? "Valid" : plural(faults.length, "error")}</State>;
}

function Behind({ stored, draft, onClose }: { stored: string; draft: Draft; onClose: () => void }): ReactElement {
  const mine = structuredPatch("", "", draft.base, draft.text, "", "", { context: 1, maxEditLength: 2000 });
  const both = mine !== undefined && applyPatch(stored, mine);
  const choose = (text: string) => (): void => {
    draft.rebase(text);
    onClose();
  };
  const footer = (
    <>
      <Button onClick={choose(stored)}>Keep theirs</Button>
      <Button onClick={choose(draft.text)}>Keep mine</Button>
      {both !== false && (
        <Button variant="primary" onClick={choose(both)}>
          Keep both
        </Button>
      )}
    </>
  );
  const description = `${both === false ? "The changes overlap, so they cannot be combined. " : ""}Choose what to go on editing. Nothing is saved yet.`;
  return (
    <Dialog wide title="Two sets of changes" description={description} footer={footer} onClose={onClose}>
      <h3>Theirs</h3>
      <Diff label="Their changes" before={draft.base} after={stored} />
      <h3>Mine</h3>
      <Diff label="Your changes" before={draft.base} after={draft.text} />
    </Dialog>
  );
}
