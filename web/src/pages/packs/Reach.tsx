import type { Pack, PackConduct } from "@gen/tools/v1/pack_pb";
import type { ReactElement } from "react";

import { Card, CodeBlock, commandLine, Facts, Stack, Untrusted } from "@/ui";

import { reprint } from "./json";
import { hostsOfTarget } from "./words";

/** What a call does, and where it may go. */
export function Reach({ pack, conduct }: { pack: Pack; conduct: PackConduct }): ReactElement {
  const { command, method, url, policy, targetArgument, targetHosts } = conduct;
  const exact = (text: string): ReactElement => <Untrusted text={text} mono exact />;
  const request = url ? exact(`${method} ${url}`.trim()) : "Whatever its arguments say, to the hosts in its terms.";
  const target = <>Where {exact(targetArgument)} points, on {targetHosts.includes("*") ? "any host that the ceilings allow" : exact(targetHosts.join(", "))}</>;
  const hosts = pack.approval?.terms?.hosts.join(", ");
  return (
    <Card title="Policy" description="What a call does and may reach. The ceilings hold as well.">
      <Stack gap={3}>
        <Facts
          items={[
            ["Sends", pack.kind === "http" && request],
            ["Runs", command.length > 0 && <Untrusted text={commandLine(command)} mono exact lines />],
            ["Reaches", targetArgument && target],
            ["Hosts", targetArgument && hosts && <>{exact(hosts)} <p className="muted">{hostsOfTarget}</p></>],
            ["Network", pack.kind !== "http" && !policy && !targetArgument && "None"],
            ["Gate", pack.risk === "read" ? "A call stops only if a credential or a ceiling gives it a risk." : `Every call stops, at risk ${pack.risk}.`],
          ]}
        />
        {policy && <CodeBlock label="Its sandbox's policy" text={reprint(policy)} exact copy />}
      </Stack>
    </Card>
  );
}
