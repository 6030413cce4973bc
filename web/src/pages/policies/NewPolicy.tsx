import { PolicyService } from "@gen/v1/policy_pb";
import { type ReactElement, useState } from "react";
import { useLocation } from "wouter";

import { useCan, useChange } from "@/api";
import { Field, FormDialog, Input, Page, Segmented, toast, useParam } from "@/ui";

import { type Draft, useDraft } from "./drafts";
import { offline, type Starter, starters } from "./starters";
import { Workbench } from "./Workbench";

/** A policy that is not stored yet. Each starter keeps its own edit. */
export function NewPolicy(): ReactElement {
  const [from, setFrom] = useParam("from", offline.id);
  const starter = starters.find(({ id }) => id === from) ?? offline;
  return (
    <Page title="New policy" parents={[{ href: "/policies", label: "Policies" }]}>
      <Segmented label="Start from" value={starter.id} options={starters.map(({ id, name }) => [id, name] as const)} onValue={setFrom} />
      <Unsaved key={starter.id} starter={starter} />
    </Page>
  );
}

function Unsaved({ starter }: { starter: Starter }): ReactElement {
  const draft = useDraft(`new.${starter.id}`, starter.text);
  const mayPut = useCan(PolicyService.method.putPolicy);
  const [naming, setNaming] = useState(false);
  return (
    <>
      <Workbench unsaved title="Policy" description={starter.about} action="Save as…" stored={starter.text} draft={draft} onSave={mayPut ? () => setNaming(true) : undefined} />
      {naming && <Naming draft={draft} onClose={() => setNaming(false)} />}
    </>
  );
}

function Naming({ draft, onClose }: { draft: Draft; onClose: () => void }): ReactElement {
  const [name, setName] = useState("");
  const put = useChange(PolicyService.method.putPolicy);
  const [, navigate] = useLocation();
  const valid = /^[a-z0-9][a-z0-9._-]{0,62}$/.test(name);
  const rule = "Up to 63 lower-case letters, digits, dots, hyphens and underscores. It starts with a letter or a digit.";
  const save = async (): Promise<void> => {
    await put.mutateAsync({ name, policy: draft.text, onlyNew: true });
    draft.discard();
    toast(`Saved ${name}.`);
    navigate(`/policies/${name}`, { replace: true });
  };
  return (
    <FormDialog title="Save the policy" action="Save policy" disabled={!valid} onSubmit={save} onClose={onClose}>
      <Field label="Name" hint={rule} error={name && !valid && rule}>
        <Input mono placeholder="ticket-triage" value={name} onValue={setName} />
      </Field>
    </FormDialog>
  );
}
