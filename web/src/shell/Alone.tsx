import { type ReactElement, type ReactNode, useEffect } from "react";

import { setTitle } from "@/ui/title";

import css from "./Alone.module.css";
import logo from "./logo.svg";

/** A page without the frame, for someone who is not in yet. */
export function Alone({ title, description, children }: { title: string; description?: ReactNode; children?: ReactNode }): ReactElement {
  useEffect(() => setTitle({ page: title.replace(" to Glovebox", "") }), [title]);
  return (
    <main className={css.alone}>
      <div className={css.panel}>
        <header>
          <img src={logo} alt="" width={40} height={40} />
          <h1>{title}</h1>
          {description && <p className="muted">{description}</p>}
        </header>
        {children}
      </div>
    </main>
  );
}
