import { MemberService } from "@gen/v1/console_pb";
import { KeyService } from "@gen/v1/key_pb";
import { Plus } from "lucide-react";
import { type ReactElement, useState } from "react";

import { useList } from "@/api";
import { Badge, Button, Card, Loaded, Row, Stack, Untrusted } from "@/ui";

import { AddAdmin } from "./AddAdmin";

const mostShown = 8;

/** Who can administer a tenant. */
export function Admins({ tenant }: { tenant: string }): ReactElement {
  const [adding, setAdding] = useState(false);
  const keys = useList(KeyService.method.listKeys, { tenant, pageSize: 1000 });
  const groups = useList(MemberService.method.listGroups, { tenant });
  const add = (
    <Button size="small" icon={Plus} onClick={() => setAdding(true)}>
      Add admin
    </Button>
  );
  return (
    <Card title="Admins" actions={add}>
      <Loaded read={keys} lines={2}>
        {(allKeys) => {
          const owners = new Set(allKeys.filter((key) => key.role === "admin" && !key.revokedAt && !key.memberId).map((key) => key.owner));
          const admins = [
            ...(groups.data ?? []).filter((group) => group.role === "admin").map(({ name }) => ({ name, by: "Group" })),
            ...[...owners].map((name) => ({ name, by: "Key" })),
          ];
          const incomplete = admins.length > mostShown || keys.more !== undefined || groups.error !== null;
          return (
            <Stack gap={2} className="small">
              {admins.slice(0, mostShown).map(({ name, by }) => (
                <Row key={`${by} ${name}`} justify="space-between" nowrap>
                  <Untrusted text={name} cut />
                  <Badge>{by}</Badge>
                </Row>
              ))}
              {incomplete ? <p className="muted">This list may be incomplete.</p> : admins.length === 0 && groups.data && <p className="muted">Nobody administers it yet.</p>}
            </Stack>
          );
        }}
      </Loaded>
      {adding && <AddAdmin tenant={tenant} onClose={() => setAdding(false)} />}
    </Card>
  );
}
