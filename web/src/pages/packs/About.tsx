import type { Pack } from "@gen/tools/v1/pack_pb";
import type { ReactElement } from "react";
import { Link } from "wouter";

import { Card, CopyButton, duration, Facts, Row, Split, Untrusted } from "@/ui";

import { Credentials } from "./Credentials";
import { Reach } from "./Reach";
import { SchemaCard } from "./SchemaCard";
import { TermsCard } from "./TermsCard";
import { isolationOf, kindOf, shortDigest } from "./words";

export function About({ pack }: { pack: Pack }): ReactElement {
  const timeout = pack.conduct?.timeout;
  const digest = (
    <Row gap={1} nowrap>
      <span className="mono" title={pack.digest}>{shortDigest(pack.digest)}</span>
      <CopyButton text={pack.digest} label="Copy digest" />
    </Row>
  );
  const aside = (
    <>
      <Card title="Details">
        <Facts
          items={[
            ["Version", pack.version && <Untrusted text={pack.version} />],
            ["Digest", digest],
            ["Family", pack.family && <Untrusted text={pack.family} />],
            ["Source", pack.builtIn ? "Comes with Glovebox" : "Added by an admin"],
            ["Kind", kindOf(pack)],
            ["Isolation", isolationOf(pack)],
            ["Trust", pack.trust],
            ["Template", pack.template && <Link href={`/templates/${encodeURIComponent(pack.template)}`}>{pack.template}</Link>],
            ["Timeout", timeout && duration(1000 * Number(timeout.seconds))],
            ["MCP tool", <span className="mono">{pack.name.replaceAll(".", "_")}</span>],
          ]}
        />
      </Card>
      {pack.approval && <TermsCard approval={pack.approval} />}
      <Credentials pack={pack} />
    </>
  );
  return (
    <Split aside={aside}>
      <Card title="Description" description="What a model reads to choose this tool.">
        <Untrusted text={pack.description.trim()} lines />
      </Card>
      {pack.conduct && <Reach pack={pack} conduct={pack.conduct} />}
      {pack.inputSchemaJson && <SchemaCard title="Input" text={pack.inputSchemaJson} />}
      {pack.outputSchemaJson && <SchemaCard title="Output" text={pack.outputSchemaJson} />}
    </Split>
  );
}
