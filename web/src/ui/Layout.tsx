import type { ReactElement, ReactNode } from "react";

import { classes } from "./classes";
import css from "./Layout.module.css";

interface Props {
  /** A step of the spacing scale. */
  gap?: 0 | 1 | 2 | 3 | 4 | 5 | 6;
  className?: string;
  children: ReactNode;
}

const space = (gap: number): string => (gap ? `var(--space-${gap})` : "0");

/** Children below each other. */
export function Stack({ gap = 4, className, children }: Props): ReactElement {
  return (
    <div className={classes(css.stack, className)} style={{ gap: space(gap) }}>
      {children}
    </div>
  );
}

/** Children beside each other. They wrap unless `nowrap` is set. */
export function Row({ gap = 2, justify, nowrap, className, children }: Props & { justify?: "end" | "space-between"; nowrap?: boolean }): ReactElement {
  return (
    <div className={classes(css.row, className)} style={{ gap: space(gap), justifyContent: justify, flexWrap: nowrap ? "nowrap" : undefined }}>
      {children}
    </div>
  );
}

/** As many equal columns as fit, each at least `min` pixels wide. */
export function Grid({ gap = 4, min = 320, className, children }: Props & { min?: number }): ReactElement {
  return (
    <div className={classes(css.grid, className)} style={{ gap: space(gap), gridTemplateColumns: `repeat(auto-fit, minmax(min(${min}px, 100%), 1fr))` }}>
      {children}
    </div>
  );
}

/** A main column and a narrow one, which goes below it where there is no room. */
export function Split({ aside, children }: { aside: ReactNode; children: ReactNode }): ReactElement {
  return (
    <div className={css.split}>
      <Stack>{children}</Stack>
      <Stack>{aside}</Stack>
    </div>
  );
}
