import type { ReactElement } from "react";

import { Badge, sentence, Untrusted } from "@/ui";

import type { Person } from "./arrival";
import css from "./signin.module.css";

export function Who({ label, person }: { label: string; person: Person }): ReactElement {
  return (
    <section className={css.who} aria-label={label}>
      <div>
        <span className="muted small">{label}</span>
        <strong>
          <Untrusted text={person.owner} exact />
        </strong>
        <span className="muted small">in tenant {person.tenant}</span>
      </div>
      <Badge tone="accent">{sentence(person.role)}</Badge>
    </section>
  );
}
