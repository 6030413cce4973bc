import type { PackApproval } from "@gen/tools/v1/pack_pb";
import type { ReactElement, ReactNode } from "react";
import { Link } from "wouter";

import { Card, Facts, Id, Stack, Time, Untrusted } from "@/ui";

import { nameOf } from "../keys/standing";
import { useKeyList } from "../keys/useKeyList";

const listed = (names: readonly string[] = []): ReactNode => names.length > 0 && <Untrusted text={names.join(", ")} mono />;

export function TermsCard({ approval: { terms, keyId, owner, time } }: { approval: PackApproval }): ReactElement {
  const known = useKeyList().data;
  const keys = (terms?.keyIds ?? []).map((id) => {
    const key = known?.find((each) => each.id === id);
    return key ? (
      <Link key={id} href={`/keys/${id}`}>
        <Untrusted text={nameOf(key)} cut />
      </Link>
    ) : (
      <Id key={id} id={id} />
    );
  });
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
