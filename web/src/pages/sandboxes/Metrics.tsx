import type { Sandbox } from "@gen/v1/sandbox_pb";
import type { ReactElement } from "react";

import type { Read } from "@/api";
import { LineChart } from "@/charts/LineChart";
import { bytes, Card, Grid, Loaded } from "@/ui";

import type { Access } from "./access";
import { cpuCount, spanMs, type Use } from "./samples";
import { Unusable, Withheld } from "./Unusable";

/** A busy sandbox is sampled every six seconds, so a longer gap means that it was idle. */
const gapMs = 20_000;
const leastSpanMs = 60_000;

export default function Metrics({ sandbox, access, samples }: { sandbox: Sandbox; access: Access; samples: Read<Use[]> }): ReactElement {
  const uses = samples.data ?? [];
  const latest = uses.at(-1);
  if (access.withheld) return <Card flush><Withheld access={access} what="Its use of CPU, memory and disk" /></Card>;
  if (!latest && sandbox.state !== "running") return <Card flush><Unusable sandbox={sandbox} what="see what it uses" /></Card>;
  if (!samples.data) return <Card flush><Loaded read={samples}>{() => null}</Loaded></Card>;

  const from = latest && Math.min(uses[0]?.time ?? Infinity, latest.time - leastSpanMs);
  const chart = (label: string, description: string, of: "cpus" | "memory" | "disk", limit: number | undefined, tone: 1 | 2 | 4): ReactElement => {
    const format = of === "cpus" ? cpuCount : bytes;
    const figures = latest && (
      <span className="small numeric">
        <strong>{format(latest[of])}</strong> <span className="muted">· peak {format(Math.max(...uses.map((use) => use[of])))}</span>
      </span>
    );
    const points = uses.map((use) => ({ time: use.time, value: use[of] }));
    return (
      <Card title={label} description={description} actions={figures}>
        <LineChart label={label} points={points} format={format} limit={limit} bytes={of !== "cpus"} from={from} gapMs={gapMs} tone={tone} height={170} empty="No samples yet" />
      </Card>
    );
  };
  return (
    <>
      {chart("CPU", "CPU time per second.", "cpus", sandbox.cpus, 1)}
      <Grid min={380}>
        {chart("Memory", "Commands, and files kept in memory.", "memory", sandbox.memoryMib * 2 ** 20, 2)}
        {chart("Disk", "The file system of /workspace.", "disk", latest?.diskLimit, 4)}
      </Grid>
      <p className="muted small">Up to the last {spanMs / 60_000} minutes. A gap means that the sandbox was idle or paused.</p>
    </>
  );
}
