import { type KeyboardEvent, type PointerEvent, type ReactNode, useId, useState } from "react";

import css from "./charts.module.css";
import { colourOf, type Tone } from "./tone";
import { useWidth } from "./useWidth";

/** What a chart says of one of its places. */
export interface Reading {
  title: string;
  rows: { label: string; value: string; tone?: Tone }[];
}

/** Turns a share of the width, from 0 to 1, and a value into pixels. */
export interface Scales {
  x: (share: number) => number;
  y: (value: number) => number;
  width: number;
}

interface PlotProps {
  label: string;
  /** The chart in a sentence, for those who cannot see it. */
  summary: string;
  height: number;
  /** Rising values; the last is the top of the chart. */
  ticks: number[];
  formatTick: (value: number) => string;
  /** The labels under the chart, given its width in pixels. */
  marks: (width: number) => { share: number; label: string }[];
  /** Where the pointer and the arrow keys stop, as rising shares of the width. */
  stops: number[];
  read: (stop: number) => Reading;
  /** Shown over a chart that has nothing to draw. */
  empty?: string;
  children: (scales: Scales, active: number | undefined) => ReactNode;
}

const top = 10;
const bottom = 24;
const characterWidth = 6.6;

/** The axes, the cursor and the tooltip that all charts share. To assistive technology it is a slider over the data. */
export function Plot({ label, summary, height, ticks, formatTick, marks, stops, read, empty, children }: PlotProps): ReactNode {
  const [ref, outer] = useWidth<HTMLDivElement>();
  const [chosen, choose] = useState<number>();
  const summaryId = useId();

  const left = Math.max(...ticks.map((tick) => formatTick(tick).length)) * characterWidth + 12;
  const width = Math.max(outer - left - 4, 1);
  const max = ticks.at(-1) || 1;
  const x = (share: number): number => left + share * width;
  const y = (value: number): number => top + (1 - value / max) * (height - top - bottom);

  const last = stops.length - 1;
  const active = chosen === undefined || last < 0 ? undefined : Math.min(chosen, last);
  const reading = last < 0 ? undefined : read(active ?? last);
  const cursor = x(stops[active ?? 0] ?? 0);

  function point(event: PointerEvent<HTMLElement>): void {
    choose(nearest(stops, (event.clientX - event.currentTarget.getBoundingClientRect().left - left) / width));
  }

  function step(event: KeyboardEvent): void {
    const from = active ?? last;
    const to = { ArrowLeft: from - 1, ArrowDown: from - 1, ArrowRight: from + 1, ArrowUp: from + 1, PageDown: from - 10, PageUp: from + 10, Home: 0, End: last }[event.key];
    if (event.key === "Escape") choose(undefined);
    if (to === undefined) return;
    event.preventDefault();
    choose(Math.max(0, Math.min(to, last)));
  }

  const interaction = reading && {
    role: "slider",
    tabIndex: 0,
    "aria-valuemin": 0,
    "aria-valuemax": last,
    "aria-valuenow": active ?? last,
    "aria-valuetext": `${reading.title}: ${reading.rows.map((row) => `${row.label} ${row.value}`).join(", ")}`,
    onPointerDown: point,
    onPointerMove: point,
    // A finger leaves when it lifts, and what it chose should stay to be read.
    onPointerLeave: (event: PointerEvent) => event.pointerType !== "touch" && choose(undefined),
    onPointerCancel: () => choose(undefined),
    onFocus: () => choose((before) => before ?? last),
    onBlur: () => choose(undefined),
    onKeyDown: step,
  };

  return (
    <div ref={ref} className={css.plot} style={{ height }} role="img" aria-label={label} aria-describedby={summaryId} {...interaction}>
      <span id={summaryId} hidden>
        {summary}
      </span>
      {outer > 0 && (
        <svg width={outer} height={height} aria-hidden>
          {ticks.map((tick) => (
            <g key={tick} transform={`translate(0 ${Math.round(y(tick)) + 0.5})`}>
              <line className={tick === 0 ? css.baseline : css.grid} x1={left} x2={left + width} />
              <text x={left - 8} dy="0.32em" textAnchor="end">
                {formatTick(tick)}
              </text>
            </g>
          ))}
          {marks(width).map((mark) => (
            <text key={mark.share} x={Math.min(x(mark.share), outer - (mark.label.length * characterWidth) / 2)} y={height - 5} textAnchor="middle">
              {mark.label}
            </text>
          ))}
          {children({ x, y, width }, active)}
        </svg>
      )}
      {empty && <p className={css.empty}>{empty}</p>}
      {reading && active !== undefined && <Tooltip reading={reading} at={cursor} within={outer} />}
    </div>
  );
}

/** Stands beside the cursor, on the side with more room. */
function Tooltip({ reading, at, within }: { reading: Reading; at: number; within: number }): ReactNode {
  const [ref, width] = useWidth<HTMLDivElement>();
  const left = at > within / 2 ? at - width - 16 : at + 16;
  return (
    <div ref={ref} className={css.tooltip} style={{ transform: `translateX(${Math.round(Math.max(0, Math.min(left, within - width)))}px)` }} aria-hidden>
      <div className={css.title}>{reading.title}</div>
      {reading.rows.map((row) => (
        <div key={row.label} className={css.row}>
          {row.tone && <Swatch tone={row.tone} />}
          {row.label}
          <b>{row.value}</b>
        </div>
      ))}
    </div>
  );
}

/** The mark by which a legend or a table names a series. */
export function Swatch({ tone }: { tone: Tone }): ReactNode {
  return <span className={css.swatch} style={{ background: colourOf(tone) }} aria-hidden />;
}

function nearest(stops: number[], share: number): number {
  const after = stops.findIndex((stop) => stop >= share);
  if (after < 0) return stops.length - 1;
  return share - (stops[after - 1] ?? -Infinity) < (stops[after] ?? 0) - share ? after - 1 : after;
}
