import { Code } from "@connectrpc/connect";
import { FleetService, type Host } from "@gen/v1/fleet_pb";
import { Box, Flame, MemoryStick, Microchip, ServerOff } from "lucide-react";
import type { ReactElement } from "react";
import { Link } from "wouter";

import { codeOf, useRead } from "@/api";
import { Card, count, Empty, Facts, Grid, LinkButton, Loaded, mebibytes, Meter, Notice, Page, plural, Split, Stat, Time, Untrusted } from "@/ui";

import { Actions } from "./Actions";
import { HostState } from "./badges";
import { CordonStatus } from "./CordonStatus";
import { dedicationOf, hitRate, refreshMs, sum, troubleOf } from "./health";
import { Pools } from "./Pools";
import { Residents } from "./Residents";
import { Runtimes } from "./Runtimes";

const tenancies: Record<string, string> = {
  any: "Shared. A strict sandbox may claim it while it is empty.",
  drain: "Shared. For a strict sandbox, it takes no others until it is empty.",
  shared: "Always shared.",
  dedicated: "Only for strict sandboxes.",
};

function Load({ host }: { host: Host }): ReactElement {
  const rate = hitRate(host.pools);
  return (
    <Grid min={160}>
      <Stat label="Sandboxes" icon={Box} value={count(host.sandboxes)}>
        On {plural(host.cpus, "CPU")}
      </Stat>
      <Stat label="Committed" icon={MemoryStick} value={mebibytes(host.committedMib)}>
        Of {mebibytes(host.capacityMib)} that it admits
        <Meter label="Memory committed" value={host.committedMib} max={host.capacityMib} />
      </Stat>
      <Stat label="Free memory" icon={Microchip} tone={host.freeMib > 0 ? "neutral" : "bad"} value={mebibytes(host.freeMib)}>
        Beyond its own reserve
      </Stat>
      <Stat label="Warm" icon={Flame} value={count(sum(host.pools, (pool) => pool.ready))}>
        {rate ? `${rate} of starts were warm` : "No recent starts"}
      </Stat>
    </Grid>
  );
}

function About({ host }: { host: Host }): ReactElement {
  const { dedication } = host;
  // Those of other releases have no name.
  const templates = host.templates.filter(({ name }) => name);
  return (
    <>
      <Card title="Tenancy">
        <Facts
          items={[
            ["Now", dedication?.tenant ? <Link href={`/tenants/${dedication.tenant}`}>{dedicationOf(host)}</Link> : dedicationOf(host)],
            ["Since", dedication?.since && <Time at={dedication.since} />],
            ["Setting", tenancies[dedication?.tenancy ?? "shared"]],
          ]}
        />
      </Card>
      <Runtimes runtimes={host.runtimes} />
      <Card title="Built-in templates">
        {templates.length > 0 ? (
          <Facts
            items={templates.map(({ name, digest }) => [
              name,
              <span key={name} className="mono" title={digest}>
                {digest.slice(0, 19)}…
              </span>,
            ])}
          />
        ) : (
          <p className="muted small">It has built none yet.</p>
        )}
      </Card>
    </>
  );
}

export function HostPage({ id }: { id: string }): ReactElement {
  const read = useRead(FleetService.method.getHost, { host: id }, { every: refreshMs / 2, on: ["host"] });
  const silent = read.error && [Code.NotFound, Code.InvalidArgument].includes(codeOf(read.error));
  const live = silent ? undefined : read.data;
  const trouble = live && troubleOf(live);
  return (
    <Page
      title={id}
      parents={[{ href: "/hosts", label: "Hosts" }]}
      badges={live && <HostState host={live} />}
      description={live?.seenAt && <>Last heartbeat at <Time at={live.seenAt} as="clock" /></>}
      actions={live && <Actions host={live} />}
    >
      {silent ? (
        <Card>
          <Empty icon={ServerOff} title={read.data ? "This host is down" : "No live host has this id"} action={<LinkButton href="/hosts">All hosts</LinkButton>}>
            It shows here with its next heartbeat.
          </Empty>
        </Card>
      ) : (
        <Loaded read={read} lines={8}>
          {(host) => (
            <>
              {trouble && (
                <Notice tone={trouble.tone} title={trouble.title}>
                  <Untrusted text={trouble.text} />
                </Notice>
              )}
              {host.cordon && <CordonStatus host={host} cordon={host.cordon} />}
              {host.down ? (
                host.residents.length > 0 && <Residents host={host} />
              ) : (
                <>
                  <Load host={host} />
                  <Split aside={<About host={host} />}>
                    <Residents host={host} />
                    <Pools host={host} />
                  </Split>
                </>
              )}
            </>
          )}
        </Loaded>
      )}
    </Page>
  );
}
