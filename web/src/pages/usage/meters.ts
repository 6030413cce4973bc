import type { Tone } from "@/charts/tone";

export interface Meter {
  /** The API's name for it. */
  id: string;
  label: string;
  tone: Tone;
  /** What it counts, in a line. */
  counts: string;
  /** From the smallest up, each with its size in the meter's own unit. */
  units: [size: number, name: string][];
}

const hour = 3_600_000;
const gib = 2 ** 30;

export const meters: Meter[] = [
  { id: "cpu_ms", label: "CPU", tone: 1, counts: "CPU time that sandboxes used", units: [[1, "CPU-ms"], [1000, "CPU-second"], [60_000, "CPU-minute"], [hour, "CPU-hour"]] },
  {
    id: "memory_mib_ms",
    label: "Memory",
    tone: 2,
    counts: "Memory limit, times the time alive",
    units: [[1000, "MiB-second"], [1024 * 1000, "GiB-second"], [1024 * 60_000, "GiB-minute"], [1024 * hour, "GiB-hour"]],
  },
  { id: "egress_bytes", label: "Egress", tone: 3, counts: "Bytes through the egress proxy", units: [[1, "byte"], [1024, "KiB"], [2 ** 20, "MiB"], [gib, "GiB"], [2 ** 40, "TiB"]] },
  {
    id: "stored_byte_hours",
    label: "Storage",
    tone: 4,
    counts: "Inputs, snapshots, volumes and artifacts",
    units: [[1, "byte-hour"], [1024, "KiB-hour"], [2 ** 20, "MiB-hour"], [gib, "GiB-hour"], [730 * gib, "GiB-month"]],
  },
  { id: "dedicated_host_ms", label: "Dedicated hosts", tone: 5, counts: "Time that hosts were set apart", units: [[1000, "host-second"], [60_000, "host-minute"], [hour, "host-hour"]] },
];

export function meterOf(id: string): Meter {
  return meters.find((meter) => meter.id === id) ?? { id, label: id, tone: 1, counts: "", units: [] };
}

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** In the largest unit that it fills, such as `3.25 CPU-hours`. */
export function formatQuantity(meter: Meter, quantity: bigint): string {
  if (quantity === 0n) return "None";
  const [size, name] = meter.units.filter(([size]) => size <= quantity).at(-1) ?? meter.units[0] ?? [1, "unit"];
  const count = Number(quantity) / size;
  return counted((count < 1000 ? threeDigits : whole).format(count), name);
}

/** What a price is for, exactly: `CPU-hour`, or `100 CPU-seconds`. */
export function formatPer(meter: Meter, per: bigint): string {
  const unit = meter.units.filter(([size]) => per % BigInt(size) === 0n).at(-1);
  if (!unit) return `${whole.format(per)} ${meter.id}`;
  const count = per / BigInt(unit[0]);
  return count === 1n ? unit[1] : counted(whole.format(count), unit[1]);
}

function counted(count: string, unit: string): string {
  const isSymbol = /(iB|ms)$/.test(unit);
  return `${count} ${unit}${count === "1" || isSymbol ? "" : "s"}`;
}
