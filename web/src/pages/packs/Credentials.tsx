import { ConnectorService } from "@gen/tools/v1/connector_pb";
import type { Pack } from "@gen/tools/v1/pack_pb";
import type { ReactNode } from "react";
import { Link } from "wouter";

import { useWhole } from "@/api";
import { Badge, Card, Facts, Refusal, Risk, Row, Stack, Untrusted } from "@/ui";

import { useAccess } from "./access";

/** The connector credentials that a pack sends. Only admins learn more than their names. */
export function Credentials({ pack }: { pack: Pack }): ReactNode {
  const { administers } = useAccess();
  const names = [...new Set([...pack.secrets, ...(pack.approval?.terms?.secrets ?? [])])];
  const stored = useWhole(ConnectorService.method.listCredentials, {}, { enabled: administers && names.length > 0 });
  if (names.length === 0) return null;
  return (
    <Card title="Credentials" description="The tool layer adds them. No agent sees them.">
      <Stack className="small">
        {names.map((name) => {
          const credential = stored.data?.find((each) => each.name === name);
          const missing = stored.data && !credential;
          return (
            <Stack key={name} gap={2}>
              <Row justify="space-between">
                <strong><Untrusted text={name} /></strong>
                {credential ? <Risk risk={credential.risk} /> : missing && <Badge tone="bad">Missing</Badge>}
              </Row>
              {credential && <Facts items={[["Scope", <Untrusted text={credential.scope} mono />], ["Hosts", <Untrusted text={credential.hosts.join(", ")} mono />]]} />}
              {missing && (
                <p className="muted">
                  Calls fail until it is <Link href="/secrets">added as a secret</Link> for connector packs.
                </p>
              )}
            </Stack>
          );
        })}
        <Refusal error={stored.error} />
      </Stack>
    </Card>
  );
}
