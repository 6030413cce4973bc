import type { LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { Link } from "wouter";

import type { Tone } from "./Badge";
import css from "./Card.module.css";
import { classes } from "./classes";

interface Props {
  title?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  footer?: ReactNode;
  /** No padding, for a table or a list that reaches the edges. */
  flush?: boolean;
  className?: string;
  children?: ReactNode;
}

export function Card({ title, description, actions, footer, flush, className, children }: Props): ReactElement {
  return (
    <section className={classes(css.card, className)}>
      {(title || actions) && (
        <header className={css.header}>
          <div className={css.words}>
            {title && <h2>{title}</h2>}
            {description && <p className="muted small">{description}</p>}
          </div>
          {actions}
        </header>
      )}
      <div className={classes(css.body, !flush && css.padded)}>{children}</div>
      {footer && <footer className={css.footer}>{footer}</footer>}
    </section>
  );
}

interface StatProps {
  label: string;
  value: ReactNode;
  icon?: LucideIcon;
  /** Colours the icon, for a figure that wants attention. */
  tone?: Tone;
  href?: string;
  /** What goes below the figure. */
  children?: ReactNode;
}

/** One figure in a card of its own. */
export function Stat({ label, value, icon: Icon, tone = "neutral", href, children }: StatProps): ReactElement {
  return (
    <div className={classes(css.card, css.stat)}>
      <div className={css.label}>
        {href ? <Link href={href}>{label}</Link> : label}
        {Icon && (
          <span className={css.icon} data-tone={tone}>
            <Icon />
          </span>
        )}
      </div>
      <div className={css.value}>{value}</div>
      {children && <div className="muted small">{children}</div>}
    </div>
  );
}

/** Names and their values. Those with an empty value are left out. */
export function Facts({ items }: { items: [name: string, value: ReactNode][] }): ReactElement {
  return (
    <dl className={css.facts}>
      {items
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** How much of a limit is used. It turns amber at 80% and red when full, unless it has a tone. */
export function Meter({ label, value, max, tone }: { label: string; value: number; max: number; tone?: Tone }): ReactElement {
  const share = max > 0 ? Math.min(1, value / max) : Number(value > 0);
  return (
    <div
      role="meter"
      aria-label={label}
      aria-valuenow={Math.round(100 * share)}
      className={css.meter}
      data-tone={tone ?? (share >= 1 ? "bad" : share >= 0.8 ? "warn" : "accent")}
    >
      {share > 0 && <div style={{ width: `${100 * share}%` }} />}
    </div>
  );
}
