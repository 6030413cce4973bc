import type { ReactNode } from "react";

import css from "./charts.module.css";
import { colourOf, type Tone } from "./tone";

interface SparklineProps {
  /** Evenly spaced, oldest first. */
  values: number[];
  /** Without one it is decoration, beside a figure that says the same. */
  label?: string;
  height?: number;
  tone?: Tone;
}

/** A trend without axes, as wide as its parent. */
export function Sparkline({ values, label, height = 28, tone = 1 }: SparklineProps): ReactNode {
  const drawn = values.length > 1 ? values : [values[0] ?? 0, values[0] ?? 0];
  const peak = Math.max(...drawn) || 1;
  const line = `M${drawn.map((value, i) => `${i} ${(1 + (1 - value / peak) * (height - 2)).toFixed(1)}`).join("L")}`;
  return (
    <svg
      className={css.sparkline}
      height={height}
      viewBox={`0 0 ${drawn.length - 1} ${height}`}
      preserveAspectRatio="none"
      color={colourOf(tone)}
      {...(label ? { role: "img", "aria-label": label } : { "aria-hidden": true })}
    >
      <path className={css.area} d={`${line}V${height}H0Z`} />
      <path className={css.line} d={line} />
    </svg>
  );
}
