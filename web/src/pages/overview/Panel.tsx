import { ChevronRight } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { Link } from "wouter";

import { Card } from "@/ui";

import css from "./overview.module.css";

/** How many lines a panel has room for. */
export const panelLines = 4;

/** A card that leads to the page which has more. */
export function Panel({ title, href, more, children }: { title: string; href: string; more: string; children: ReactNode }): ReactElement {
  return (
    <Card
      title={title}
      flush
      actions={
        <Link href={href} className={css.more}>
          {more}
          <ChevronRight />
        </Link>
      }
    >
      {children}
    </Card>
  );
}

export function Lines({ label, children }: { label: string; children: ReactNode }): ReactElement {
  return (
    <ul className={css.lines} aria-label={label}>
      {children}
    </ul>
  );
}

interface LineProps {
  href: string;
  title: ReactNode;
  /** Smaller, below the title. */
  detail: ReactNode;
  /** At the right edge. */
  children: ReactNode;
}

/** One item of a panel. All of it is a link, but for its buttons. */
export function Line({ href, title, detail, children }: LineProps): ReactElement {
  return (
    <li className={css.line}>
      <div className={css.words}>
        <Link href={href}>{title}</Link>
        <div className={css.detail}>{detail}</div>
      </div>
      {children}
    </li>
  );
}
