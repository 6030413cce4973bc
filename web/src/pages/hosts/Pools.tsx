import type { Host, Pool } from "@gen/v1/fleet_pb";
import { Flame } from "lucide-react";
import type { ReactElement } from "react";

import { Card, type Column, count, Empty, mebibytes, Meter, Table } from "@/ui";

import { hitRate } from "./health";
import css from "./hosts.module.css";

const columns: Column<Pool>[] = [
  {
    name: "Shape",
    grow: true,
    cell: (pool) => (
      <span title={pool.key}>
        {pool.isolation} <span className="muted">· {mebibytes(pool.memoryMib)}</span>
      </span>
    ),
  },
  {
    name: "Ready",
    cell: (pool) => (
      <div className={css.gauge}>
        <span className="numeric">
          {count(pool.ready)} <span className="muted">of {count(pool.target)}</span>
        </span>
        <Meter label={`Ready in the ${pool.isolation} pool of ${mebibytes(pool.memoryMib)}`} value={pool.ready} max={pool.target} tone={pool.ready < pool.target ? "accent" : "good"} />
      </div>
    ),
  },
  { name: "Hits", right: true, wide: true, cell: (pool) => count(pool.hits) },
  { name: "Misses", right: true, wide: true, cell: (pool) => count(pool.misses) },
  { name: "Hit rate", right: true, cell: (pool) => hitRate([pool]) ?? <span className="muted">–</span> },
];

export function Pools({ host }: { host: Host }): ReactElement {
  const pools = host.pools.filter((pool) => pool.target + pool.ready > 0).sort((a, b) => b.hits + b.misses - a.hits - a.misses);
  return (
    <Card flush title="Warm pools" description="Sandboxes that are started ahead of need. A target is the busiest second of the last minute.">
      {pools.length > 0 ? (
        <Table label="Warm pools" rows={pools} columns={columns} rowKey={(pool) => pool.key} />
      ) : (
        <Empty icon={Flame} title="Nothing is kept warm">
          {host.cordon ? "The pools fill again once the host is back in service." : "Pools are off on this host, or nothing has been asked of it lately."}
        </Empty>
      )}
    </Card>
  );
}
