import { FleetService, type Host } from "@gen/v1/fleet_pb";
import { Box, Flame, MemoryStick, Server } from "lucide-react";
import type { ReactElement } from "react";

import { useRead } from "@/api";
import { Card, type Column, count, Empty, Grid, ListTable, mebibytes, Meter, Notice, Page, plural, Row, Stat, Table, Time, Untrusted } from "@/ui";

import { HostState, Isolation } from "./badges";
import { dedicationOf, hitRate, refreshMs, sum, troubleOf } from "./health";
import css from "./hosts.module.css";
import { Ledger } from "./Ledger";

const columns: Column<Host>[] = [
  { name: "Host", grow: true, cell: (host) => <span className="mono">{host.id}</span> },
  { name: "State", cell: (host) => <HostState host={host} /> },
  {
    name: "Isolations",
    wide: true,
    cell: (host) => (
      <Row nowrap>
        {host.runtimes.map((runtime) => (
          <Isolation key={runtime.isolation} runtime={runtime} />
        ))}
      </Row>
    ),
  },
  { name: "Tenancy", wide: true, cell: dedicationOf },
  {
    name: "Memory committed",
    wide: true,
    cell: (host) => (
      <div className={css.gauge}>
        <span className="numeric">
          {mebibytes(host.committedMib)} <span className="muted">of {mebibytes(host.capacityMib)}</span>
        </span>
        <Meter label={`Memory committed on ${host.id}`} value={host.committedMib} max={host.capacityMib} />
      </div>
    ),
  },
  { name: "Free", right: true, wide: true, cell: (host) => mebibytes(host.freeMib) },
  { name: "Sandboxes", right: true, cell: (host) => count(host.sandboxes) },
];

const downColumns: Column<Host>[] = [
  { name: "Host", cell: (host) => <span className="mono">{host.id}</span> },
  { name: "State", cell: (host) => <HostState host={host} /> },
  { name: "Comment", grow: true, wide: true, cell: (host) => <Untrusted text={host.cordon?.comment ?? ""} cut /> },
  { name: "Cordoned", right: true, wide: true, cell: (host) => <Time at={host.cordon?.since} /> },
];

const rowOf = { rowKey: (host: Host) => host.id, href: (host: Host) => `/hosts/${host.id}` };

function Totals({ hosts }: { hosts: Host[] }): ReactElement {
  const serving = hosts.filter((host) => !host.cordon);
  const [cordoned, troubled] = [hosts.length - serving.length, hosts.filter(troubleOf).length];
  const [committed, capacity] = [sum(serving, (host) => host.committedMib), sum(serving, (host) => host.capacityMib)];
  const pools = hosts.flatMap((host) => host.pools);
  const rate = hitRate(pools);
  return (
    <>
      {serving.length === 0 && (
        <Notice tone="warn" title="No host takes sandboxes">
          Every host is cordoned, so each new sandbox is refused. Uncordon one, or start another.
        </Notice>
      )}
      <Grid min={160}>
        <Stat label="In service" icon={Server} tone={cordoned + troubled > 0 ? "warn" : "good"} value={`${count(serving.length)} of ${count(hosts.length)}`}>
          {[cordoned > 0 && `${count(cordoned)} cordoned`, troubled > 0 && `${count(troubled)} in trouble`].filter(Boolean).join(", ") || "All healthy"}
        </Stat>
        <Stat label="Sandboxes" icon={Box} value={count(sum(hosts, (host) => host.sandboxes))}>
          On {plural(sum(hosts, (host) => host.cpus), "CPU")}
        </Stat>
        <Stat label="Committed" icon={MemoryStick} value={mebibytes(committed)}>
          Of {mebibytes(capacity)} in service
        </Stat>
        <Stat label="Warm" icon={Flame} value={count(sum(pools, (pool) => pool.ready))}>
          {rate ? `${rate} of starts were warm` : "No recent starts"}
        </Stat>
      </Grid>
    </>
  );
}

export function HostList(): ReactElement {
  const { data, error, refetch } = useRead(FleetService.method.listHosts, {}, { every: refreshMs, on: ["host"] });
  return (
    <Page title="Hosts" description="The machines that run sandboxes. One that is silent for five seconds leaves this list.">
      {data && data.items.length > 0 && <Totals hosts={data.items} />}
      <Card flush>
        <ListTable
          label="Hosts"
          list={{ data: data?.items, error, refetch }}
          columns={columns}
          {...rowOf}
          empty={
            <Empty icon={Server} tone="bad" title="No host is running">
              No sandbox can start. Run <code>glovebox serve hostagent</code> on a machine, or read its log.
            </Empty>
          }
        />
      </Card>
      {data && data.down.length > 0 && (
        <Card flush title="Cordoned and down" description="Each stays out of service when it is back, until you uncordon it.">
          <Table label="Cordoned and down" rows={data.down} columns={downColumns} {...rowOf} />
        </Card>
      )}
      <Ledger />
    </Page>
  );
}
