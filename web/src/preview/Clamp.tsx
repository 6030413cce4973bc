import { ChevronsDown, ChevronsUp } from "lucide-react";
import { type ReactElement, type ReactNode, useLayoutEffect, useRef, useState } from "react";

import { Button, classes } from "@/ui";

import css from "./preview.module.css";

/** Hiding less than this would save no room. */
const slack = 80;

/** Bounds its children's height, in pixels, and first says how much that hides. A scroll bar is too easy to miss. */
export function Clamp({ height, children }: { height: number; children: ReactNode }): ReactElement {
  const inner = useRef<HTMLDivElement>(null);
  const [whole, setWhole] = useState(0);
  const [open, setOpen] = useState(false);
  useLayoutEffect(() => {
    const element = inner.current;
    if (!element) return;
    const measure = (): void => setWhole(element.offsetHeight);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  const long = whole > height + slack;
  const hides = long && !open;
  return (
    <>
      {long && (
        <div className={css.strip} data-tone={open ? "neutral" : "warn"}>
          <span>{hides && `About ${Math.min(99, Math.round(100 - (100 * height) / whole))}% of this is out of view.`}</span>
          <Button size="small" icon={open ? ChevronsUp : ChevronsDown} aria-expanded={open} onClick={() => setOpen(!open)}>
            {open ? "Collapse" : "Expand"}
          </Button>
        </div>
      )}
      <div className={classes(hides && css.clamped)} style={hides ? { maxHeight: height } : undefined}>
        <div ref={inner}>{children}</div>
      </div>
    </>
  );
}
