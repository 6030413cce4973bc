import type { ReactElement, ReactNode } from "react";

import css from "./preview.module.css";

interface Props {
  title: string;
  /** A few words beside the title, such as a size. */
  note?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

/** A frame around what an agent wrote, so that it cannot pass for the console's own words. */
export function Panel({ title, note, actions, children }: Props): ReactElement {
  return (
    <div className={css.panel} role="group" aria-label={title}>
      <div className={css.bar}>
        <span className={css.title}>
          <strong>{title}</strong> <span className={css.note}>{note}</span>
        </span>
        {actions}
      </div>
      {children}
    </div>
  );
}
