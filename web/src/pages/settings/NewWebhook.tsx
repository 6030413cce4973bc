import { WebhookService } from "@gen/v1/webhook_pb";
import { type ReactElement, useState } from "react";

import { useChange } from "@/api";
import { Button, Field, FormDialog, Input, namesIn, Row, ShownOnce } from "@/ui";

const suggestions = ["approval.requested", "budget.*", "artifact.staged", "run.finished", "sandbox.*"];

export function NewWebhook({ onClose }: { onClose: () => void }): ReactElement {
  const [url, setUrl] = useState("");
  const [typed, setTyped] = useState("");
  const create = useChange(WebhookService.method.createWebhook);
  if (create.data?.secret) {
    return (
      <ShownOnce title="The webhook is added" noun="signing secret" secret={create.data.secret} onClose={onClose}>
        Your server checks each request's <code>Webhook-Signature</code> with it. To change it, add a second webhook and delete this one.
      </ShownOnce>
    );
  }
  const events = namesIn(typed);
  return (
    <FormDialog title="Add a webhook" action="Add" stay disabled={!url.trim()} onClose={onClose} onSubmit={() => create.mutateAsync({ url: url.trim(), events })}>
      <Field label="URL" hint="It must be https.">
        <Input mono inputMode="url" value={url} onValue={setUrl} placeholder="https://hooks.example/glovebox" />
      </Field>
      <Field label="Events" optional hint="Types or families, with commas between them.">
        <Input mono value={typed} onValue={setTyped} placeholder="All events" />
      </Field>
      <Row gap={1}>
        {suggestions.map((type) => (
          <Button key={type} size="small" onClick={() => setTyped([...new Set([...events, type])].join(", "))}>
            {type}
          </Button>
        ))}
      </Row>
    </FormDialog>
  );
}
