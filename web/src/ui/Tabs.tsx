import type { LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { Link } from "wouter";

import css from "./Tabs.module.css";

export interface Tab {
  href: string;
  label: ReactNode;
  icon?: LucideIcon;
}

/** The parts of a page, each with its own address. `current` is one tab's `href`. */
export function Tabs({ label, current, tabs }: { label: string; current: string; tabs: (Tab | false)[] }): ReactElement {
  return (
    <nav aria-label={label} className={css.tabs}>
      {tabs
        .filter((tab) => tab !== false)
        .map(({ href, label: words, icon: Icon }) => (
          <Link key={href} href={href} aria-current={href === current ? "page" : undefined}>
            {Icon && <Icon />}
            {words}
          </Link>
        ))}
    </nav>
  );
}

interface SegmentedProps<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [Value, ReactNode])[];
  onValue: (value: Value) => void;
}

/** One choice of a few, such as a filter. */
export function Segmented<Value extends string>({ label, value, options, onValue }: SegmentedProps<Value>): ReactElement {
  return (
    <div role="group" aria-label={label} className={css.segmented}>
      {options.map(([option, words]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onValue(option)}>
          {words}
        </button>
      ))}
    </div>
  );
}
