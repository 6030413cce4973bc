import { ChevronRight } from "lucide-react";
import { Fragment, type ReactElement, type ReactNode, useEffect } from "react";
import { Link } from "wouter";

import { classes } from "./classes";
import css from "./Page.module.css";
import { setTitle } from "./title";

interface Props {
  /** For the browser's tab, and the heading unless `heading` is given. */
  title: string;
  heading?: ReactNode;
  /** Badges beside the heading. */
  badges?: ReactNode;
  description?: ReactNode;
  /** The pages above this one. */
  parents?: { href: string; label: ReactNode }[];
  actions?: ReactNode;
  /** Take exactly the window's height, for a page whose last child scrolls by itself. A phone still scrolls the whole. */
  fill?: boolean;
  children: ReactNode;
}

/** Every page's heading and margins. Its children are stacked. */
export function Page({ title, heading, badges, description, parents, actions, fill, children }: Props): ReactElement {
  useEffect(() => setTitle({ page: title }), [title]);
  return (
    <div className={classes(css.page, fill && css.fill)}>
      <header className={css.header}>
        <div className={css.words}>
          {parents && (
            <nav aria-label="Breadcrumb" className={css.parents}>
              {parents.map(({ href, label }) => (
                <Fragment key={href}>
                  <Link href={href}>{label}</Link>
                  <ChevronRight />
                </Fragment>
              ))}
            </nav>
          )}
          <div className={css.heading}>
            <h1>{heading ?? title}</h1>
            {badges}
          </div>
          {description && <div className={css.description}>{description}</div>}
        </div>
        {actions && <div className={css.actions}>{actions}</div>}
      </header>
      {children}
    </div>
  );
}
