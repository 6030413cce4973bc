import type { ReactNode } from "react";

import css from "./charts.module.css";
import { Plot, type Scales } from "./Plot";
import { timeTicks, valueTicks } from "./ticks";
import { colourOf, type Tone } from "./tone";

export interface Point {
  /** In milliseconds since 1970. */
  time: number;
  value: number;
}

interface LineChartProps {
  label: string;
  /** Oldest first. */
  points: Point[];
  format: (value: number) => string;
  /** Drawn as a dashed line, and always in view. */
  limit?: number;
  /** Makes the axis round in powers of two. */
  bytes?: boolean;
  /** Points further apart are not joined. Default: three times the median distance. */
  gapMs?: number;
  /** The times at the edges. Default: those of the first and the last point. */
  from?: number;
  to?: number;
  height?: number;
  tone?: Tone;
  empty?: string;
}

const moment = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const leastSpanMs = 10_000;

/** One quantity over time, as a line above a tinted area. */
export function LineChart({ label, points: all, format, limit, bytes, gapMs, from, to, height = 180, tone = 1, empty = "No data yet" }: LineChartProps): ReactNode {
  const points = all.filter((point) => Number.isFinite(point.value) && point.time >= (from ?? -Infinity) && point.time <= (to ?? Infinity));
  const latest = points.at(-1);
  const end = to ?? latest?.time ?? 0;
  const start = Math.min(from ?? points[0]?.time ?? end, end - leastSpanMs);
  const shareOf = (time: number): number => (time - start) / (end - start);
  const peak = points.reduce((most, point) => Math.max(most, point.value), 0);

  function draw({ x, y }: Scales, active: number | undefined): ReactNode {
    const chosen = active === undefined ? undefined : points[active];
    const at = (point: Point): { cx: number; cy: number } => ({ cx: x(shareOf(point.time)), cy: y(Math.max(point.value, 0)) });
    return (
      <g color={colourOf(tone)}>
        {unbroken(points, gapMs).map((run) => {
          const places = run.map(at);
          const [first] = places;
          if (places.length === 1) return <circle key={run[0]?.time} {...first} r={2.5} fill="currentColor" />;
          const line = `M${places.map(({ cx, cy }) => `${cx.toFixed(1)} ${cy.toFixed(1)}`).join("L")}`;
          return (
            <g key={run[0]?.time}>
              <path className={css.area} d={`${line}V${y(0)}H${first?.cx}Z`} />
              <path className={css.line} d={line} />
            </g>
          );
        })}
        {!!limit && (
          <g transform={`translate(0 ${Math.round(y(limit)) + 0.5})`}>
            <line className={css.limit} x1={x(0)} x2={x(1)} />
            <text className={css.limitLabel} x={x(1)} y={14} textAnchor="end">
              Limit {format(limit)}
            </text>
          </g>
        )}
        {chosen && (
          <>
            <line className={css.cursor} x1={at(chosen).cx} x2={at(chosen).cx} y1={0} y2={y(0)} />
            <circle className={css.dot} {...at(chosen)} r={4} />
          </>
        )}
      </g>
    );
  }

  return (
    <Plot
      label={label}
      summary={latest ? `Latest ${format(latest.value)}, at most ${format(peak)}${limit ? `, of a limit of ${format(limit)}` : ""}.` : empty}
      height={height}
      ticks={valueTicks(Math.max(peak, limit ?? 0), { bytes })}
      formatTick={format}
      marks={(width) => (latest ? timeTicks(start, end, width / 90).map((tick) => ({ share: shareOf(tick.time), label: tick.label })) : [])}
      stops={points.map((point) => shareOf(point.time))}
      read={(stop) => ({ title: moment.format(points[stop]?.time), rows: [{ label, value: format(points[stop]?.value ?? 0), tone }] })}
      empty={latest ? undefined : empty}
    >
      {draw}
    </Plot>
  );
}

/** Splits the points wherever samples are missing. */
function unbroken(points: Point[], gapMs: number | undefined): Point[][] {
  const distances = points.map((point, i) => point.time - (points[i - 1]?.time ?? -Infinity));
  const median = distances.slice(1).sort((a, b) => a - b)[Math.floor((points.length - 2) / 2)] ?? 0;
  const runs: Point[][] = [];
  for (const [i, point] of points.entries()) {
    if (i === 0 || (distances[i] ?? 0) > (gapMs ?? 3 * median)) runs.push([]);
    runs.at(-1)?.push(point);
  }
  return runs;
}
