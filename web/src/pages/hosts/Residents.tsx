import type { Host, Resident } from "@gen/v1/fleet_pb";
import { Box } from "lucide-react";
import type { ReactElement } from "react";
import { Link } from "wouter";

import { tenant } from "@/api";
import { Badge, Card, type Column, count, Empty, Id, sentence, Table, Time, Untrusted } from "@/ui";

import { sum } from "./health";
import css from "./hosts.module.css";
import { obstacles } from "./outlooks";

function Outlook({ resident: { outlook, failure } }: { resident: Resident }): ReactElement {
  const obstacle = obstacles[outlook];
  const words = obstacle ? "Cannot move" : outlook === "paused" ? "Paused on no host" : outlook === "movable" ? "Can move" : sentence(outlook);
  return (
    <div className={css.outlook}>
      <Badge tone={failure ? "warn" : obstacle ? "neutral" : "accent"}>{failure && outlook === "movable" ? "Move failed" : words}</Badge>
      <span className="muted">{failure ? <Untrusted text={failure} /> : obstacle}</span>
    </div>
  );
}

const columns: Column<Resident>[] = [
  // An operator sees no other tenant's work.
  { name: "Sandbox", cell: (each) => <Id id={each.sandboxId} href={each.tenant === tenant ? `/sandboxes/${each.sandboxId}` : undefined} /> },
  { name: "Tenant", wide: true, cell: (each) => <Link href={`/tenants/${each.tenant}`}>{each.tenant}</Link> },
  { name: "Isolation", wide: true, cell: (each) => each.isolation },
  { name: "In a drain", grow: true, cell: (each) => <Outlook resident={each} /> },
  { name: "Ends in", right: true, wide: true, cell: (each) => <Time at={each.expiresAt} as="left" /> },
];

export function Residents({ host }: { host: Host }): ReactElement {
  const [shown, all] = [host.residents.length, sum(Object.values(host.outlooks), Number)];
  return (
    <Card flush title="Sandboxes" actions={all > shown && <span className="muted small">The first {count(shown)} of {count(all)}</span>}>
      {shown > 0 ? (
        <div className={css.residents}>
          <Table label="Sandboxes" rows={host.residents} columns={columns} rowKey={(each) => each.sandboxId} />
        </div>
      ) : (
        <Empty icon={Box} title="No sandbox is on this host" />
      )}
    </Card>
  );
}
