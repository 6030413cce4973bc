import type { ReactNode } from "react";

import css from "./charts.module.css";
import { Plot, type Reading, type Scales } from "./Plot";
import { valueTicks } from "./ticks";
import { colourOf, type Tone } from "./tone";

export interface Bar {
  /** Short, for the axis. */
  label: string;
  /** From the bottom up. */
  parts: { value: number; tone: Tone }[];
  /** Without one, the bar only holds a place, as a day that has yet to come does. Those go last. */
  reading?: Reading;
}

interface BarChartProps {
  label: string;
  summary: string;
  bars: Bar[];
  formatTick: (value: number) => string;
  /** The least difference between two values. */
  grain?: number;
  height?: number;
  empty?: string;
}

const leastHeight = 2;

/** Stacked bars, evenly spaced. */
export function BarChart({ label, summary, bars, formatTick, grain, height = 220, empty = "No data yet" }: BarChartProps): ReactNode {
  const totals = bars.map((bar) => bar.parts.reduce((sum, part) => sum + part.value, 0));
  const peak = Math.max(0, ...totals);
  const readings = peak > 0 ? bars.flatMap((bar) => bar.reading ?? []) : [];
  const middleOf = (index: number): number => (index + 0.5) / bars.length;

  function draw({ x, y, width }: Scales, active: number | undefined): ReactNode {
    const slot = width / bars.length;
    const thickness = Math.max(1, Math.min(slot * 0.68, 28));
    return bars.map((bar, index) => {
      const total = totals[index] ?? 0;
      // A day that cost anything stays visible beside one that cost a thousand times more.
      const tall = total > 0 ? Math.max(y(0) - y(total), leastHeight) : 0;
      let edge = y(0);
      return (
        <g key={bar.label} transform={`translate(${x(middleOf(index))} 0)`}>
          {index === active && <rect className={css.band} x={-slot / 2} width={slot} height={y(0)} rx={3} />}
          {bar.parts.map(({ value, tone }) => {
            if (value <= 0) return null;
            const size = (tall * value) / total;
            edge -= size;
            return <rect key={tone} x={-thickness / 2} width={thickness} y={edge} height={size > 3 && edge + size < y(0) - 0.5 ? size - 1 : size} rx={1.5} fill={colourOf(tone)} />;
          })}
        </g>
      );
    });
  }

  function marks(width: number): { share: number; label: string }[] {
    const least = (bars.length * 64) / width;
    const every = [1, 2, 3, 5, 7, 10, 14].find((step) => step >= least) ?? Math.ceil(least);
    return bars.flatMap((bar, index) => (index % every === 0 ? { share: middleOf(index), label: bar.label } : []));
  }

  return (
    <Plot
      label={label}
      summary={peak > 0 ? summary : empty}
      height={height}
      ticks={valueTicks(peak, { grain })}
      formatTick={formatTick}
      marks={marks}
      stops={readings.map((_, index) => middleOf(index))}
      read={(stop) => readings[stop] ?? { title: "", rows: [] }}
      empty={peak > 0 ? undefined : empty}
    >
      {draw}
    </Plot>
  );
}
