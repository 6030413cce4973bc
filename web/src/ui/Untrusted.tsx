import { type ReactElement, useMemo } from "react";

import { classes } from "./classes";
import { reveal } from "./hidden";
import css from "./Untrusted.module.css";

interface Props {
  text: string;
  /** Keep line feeds and tabs, which are otherwise marked. */
  lines?: boolean;
  /** Lay every character out left to right, also letters of right-to-left scripts. For what is being approved. */
  exact?: boolean;
  /** One line, cut short where it does not fit. */
  cut?: boolean;
  mono?: boolean;
}

/** Shows text that an agent chose. Hidden characters become marks, and it cannot reorder or paint over its neighbours. */
export function Untrusted({ text, lines = false, exact, cut, mono }: Props): ReactElement {
  const pieces = useMemo(() => reveal(cut ? text.slice(0, 1000) : text, lines), [text, lines, cut]);
  return (
    <bdi dir="ltr" className={classes(css.text, exact && css.exact, cut && css.cut, mono && "mono")}>
      {pieces.map((piece, index) =>
        typeof piece === "string" ? (
          // Stacked accents would reach into other lines.
          piece.replace(/\p{M}{5,}/gu, (marks) => [...marks].map((mark) => `◌${mark}`).join(""))
        ) : (
          <mark key={index} className={css.mark} title="A character that would not show">
            {piece.name}
            {piece.count > 1 && `×${piece.count}`}
          </mark>
        ),
      )}
    </bdi>
  );
}
