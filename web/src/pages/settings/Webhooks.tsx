import { type Webhook, WebhookService } from "@gen/v1/webhook_pb";
import { Plus, Trash2, Webhook as WebhookIcon } from "lucide-react";
import { type ReactElement, useState } from "react";

import { useChange, useList } from "@/api";
import { Button, Card, Confirm, count, Empty, ListTable, plural, State, Time, Untrusted } from "@/ui";

import { NewWebhook } from "./NewWebhook";
import css from "./settings.module.css";

function Target({ webhook }: { webhook: Webhook }): ReactElement {
  return (
    <div className={css.target}>
      <Untrusted text={webhook.url} mono cut />
      <span className="muted">
        <Untrusted text={webhook.events.join(", ") || "All events"} cut />
      </span>
      {webhook.lastError && (
        <span className={css.failure}>
          <Untrusted text={webhook.lastError} />
        </span>
      )}
    </div>
  );
}

function Health({ webhook }: { webhook: Webhook }): ReactElement {
  if (webhook.lastError) return <State state="failing" tone="bad" />;
  return webhook.lastDeliveredAt ? <State state="delivering" tone="good" /> : <State state="nothing_sent" />;
}

export function Webhooks(): ReactElement {
  // A delivery makes no event.
  const webhooks = useList(WebhookService.method.listWebhooks, {}, { every: 5000 });
  const remove = useChange(WebhookService.method.deleteWebhook);
  const [adding, setAdding] = useState(false);
  const [doomed, setDoomed] = useState<Webhook>();
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
      Add webhook
    </Button>
  );
  return (
    <Card flush title="Webhooks" description="Each event is signed, and posted to your server." actions={add}>
      <ListTable
        label="Webhooks"
        list={webhooks}
        rowKey={(webhook) => webhook.id}
        columns={[
          { name: "URL and events", grow: true, cell: (webhook) => <Target webhook={webhook} /> },
          { name: "State", cell: (webhook) => <Health webhook={webhook} /> },
          { name: "Last delivered", wide: true, cell: ({ lastDeliveredAt }) => (lastDeliveredAt ? <Time at={lastDeliveredAt} /> : <span className="muted">Never</span>) },
          { name: "Waiting", wide: true, right: true, cell: (webhook) => count(webhook.backlog) },
          { name: "Dropped", wide: true, right: true, cell: (webhook) => count(webhook.dropped) },
          { name: "", cell: (webhook) => <Button variant="quiet" size="small" icon={Trash2} label="Delete webhook" onClick={() => setDoomed(webhook)} /> },
        ]}
        empty={
          <Empty icon={WebhookIcon} title="No webhooks">
            Add one to tell a chat channel that an approval is waiting, or a pager that a budget is spent.
          </Empty>
        }
      />
      {adding && <NewWebhook onClose={() => setAdding(false)} />}
      {doomed && (
        <Confirm title="Delete this webhook?" action="Delete" onClose={() => setDoomed(undefined)} onConfirm={() => remove.mutateAsync({ id: doomed.id })}>
          Nothing more is posted to <Untrusted text={doomed.url} mono />
          {doomed.backlog > 0 && `, not even the ${plural(doomed.backlog, "event that is", "events that are")} waiting`}.
        </Confirm>
      )}
    </Card>
  );
}
