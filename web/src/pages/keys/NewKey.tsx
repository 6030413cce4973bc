import { KeyService } from "@gen/v1/key_pb";
import { type ReactElement, useState } from "react";

import { call, refreshService, useIdentity } from "@/api";
import { Checkbox, Field, FormDialog, Grid, Input, namesIn, ShownOnce, TextArea } from "@/ui";

import { ClearedField } from "./Cleared";
import { RoleChoice } from "./RoleChoice";
import type { Role } from "./roles";

export function NewKey({ onClose }: { onClose: () => void }): ReactElement {
  const identity = useIdentity();
  const [name, setName] = useState("");
  const [owner, setOwner] = useState("");
  const [role, setRole] = useState<Role>("runner");
  const [cleared, setCleared] = useState("");
  const [bounded, setBounded] = useState(false);
  const [ceiling, setCeiling] = useState("");
  const [secret, setSecret] = useState<string>();
  if (secret) {
    return (
      <ShownOnce title="Your new key" noun="key" secret={secret} onClose={onClose}>
        {role === "agent" ? (
          <>An MCP client sends it to the tool layer as <code>Authorization: Bearer KEY</code>.</>
        ) : (
          <>The CLI and the SDKs read it from <code>GLOVEBOX_KEY</code>.</>
        )}
      </ShownOnce>
    );
  }
  const readsAll = role === "admin" && !bounded;
  // No hook makes this call, so that the secret is in no cache and goes with the dialog.
  const submit = async (): Promise<void> => {
    const request = { name: name.trim(), owner: owner.trim(), role, cleared: readsAll ? [] : namesIn(cleared), ceiling: bounded ? ceiling : undefined };
    try {
      setSecret((await call(KeyService.method.createKey, request)).key);
    } finally {
      void refreshService(KeyService.name);
    }
  };
  return (
    <FormDialog wide stay title="New key" description="Its secret is shown once. None of this can be changed later." action="Create key" onSubmit={submit} onClose={onClose}>
      <Grid min={260}>
        <Field label="Name" hint="What will use it.">
          <Input required maxLength={200} placeholder="support-agent" value={name} onValue={setName} />
        </Field>
        <Field label="Owner" optional={identity.operator} hint={identity.operator ? "The person who answers for it." : "You, also for the two-person rule. Only an operator names somebody else."}>
          <Input readOnly={!identity.operator} maxLength={200} placeholder={identity.owner} value={owner} onValue={setOwner} />
        </Field>
      </Grid>
      <RoleChoice among={["agent", "runner", "auditor", "approver", "admin"]} value={role} onValue={setRole} />
      {!readsAll && <ClearedField value={cleared} onValue={setCleared} />}
      <Checkbox
        label="Give it a ceiling of its own"
        hint="Its policies must fit this beside the tenant's. It then acts only on its own tasks, and administers nothing."
        checked={bounded}
        onValue={setBounded}
      />
      {bounded && (
        <Field label="Ceiling" hint="An empty ceiling allows no network.">
          <TextArea mono rows={4} placeholder={"egress:\n  allow:\n    - {host: api.tickets.example}"} value={ceiling} onValue={setCeiling} />
        </Field>
      )}
    </FormDialog>
  );
}
