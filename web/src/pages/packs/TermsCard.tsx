import type { PackApproval } from "@gen/tools/v1/pack_pb";
import type { ReactElement, ReactNode } from "react";

import { Card, Facts, Id, Stack, Time, Untrusted } from "@/ui";

import { useAccess } from "./access";

const listed = (names: readonly string[] = []): ReactNode => names.length > 0 && <Untrusted text={names.join(", ")} mono />;

export function TermsCard({ approval: { terms, keyId, owner, time } }: { approval: PackApproval }): ReactElement {
  const { administers } = useAccess();
  const keys = terms?.keyIds.map((id) => <Id key={id} id={id} href={administers ? `/keys/${id}` : undefined} />) ?? [];
  return (
    <Card title="Approval">
      <Facts
        items={[
          ["By", owner ? <Untrusted text={owner} /> : keyId ? <Id id={keyId} /> : "Nobody: this tenant starts with it, and it follows upgrades."],
          ["When", keyId && <Time at={time} />],
          ["For", keys.length > 0 ? <Stack gap={0}>{keys}</Stack> : "Every key that calls packs"],
          ["Isolation", terms?.isolation && `${terms.isolation}, in place of its own`],
          ["Hosts", listed(terms?.hosts)],
          ["Token scope", terms?.tokenScope && listed([terms.tokenScope])],
          ["Accepts", listed(terms?.accepts)],
        ]}
      />
    </Card>
  );
}
