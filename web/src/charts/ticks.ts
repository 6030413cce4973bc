/** Round values from zero to at least `max`, in at most four steps. With `bytes`, they are round in KiB, MiB and so on. None splits a `grain`. */
export function valueTicks(max: number, { bytes = false, grain = 0 } = {}): number[] {
  if (!(max > 0) || !Number.isFinite(max)) return [0];
  const least = Math.max(max / 4, grain);
  const step = bytes ? 2 ** Math.max(0, Math.ceil(Math.log2(least))) : decimalStep(least, grain);
  const count = Math.ceil(max / step - 1e-9);
  return Array.from({ length: count + 1 }, (_, i) => Number((i * step).toPrecision(12)));
}

function decimalStep(least: number, grain: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  const factors = power > 2 * grain ? [1, 2, 2.5, 5] : [1, 2, 5];
  return power * (factors.find((factor) => factor * power >= least * (1 - 1e-9)) ?? 10);
}

const second = 1000;
const minute = 60 * second;
const hour = 60 * minute;
const day = 24 * hour;
const timeSteps = [
  ...[1, 2, 5, 10, 15, 30].map((n) => n * second),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * minute),
  ...[1, 2, 3, 6, 12].map((n) => n * hour),
];

/** At most `count` round local times between two instants, with their labels. */
export function timeTicks(from: number, to: number, count: number): { time: number; label: string }[] {
  const least = (to - from) / Math.max(count, 1);
  const step = timeSteps.find((candidate) => candidate >= least) ?? Math.ceil(least / day) * day;
  const style = new Intl.DateTimeFormat(
    undefined,
    step >= day ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit", second: step < minute ? "2-digit" : undefined, hourCycle: "h23" },
  );
  const zone = new Date(from).getTimezoneOffset() * minute;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= to; time += step) ticks.push({ time, label: style.format(time) });
  return ticks;
}
