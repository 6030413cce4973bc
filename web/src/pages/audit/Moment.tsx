import type { Timestamp } from "@bufbuild/protobuf/wkt";
import type { ReactElement, ReactNode } from "react";

import { classes, Time, Untrusted } from "@/ui";

import css from "./Moment.module.css";
import type { Wording } from "./wording";

export function Node({ wording: { icon: Icon, tone, minor } }: { wording: Wording }): ReactElement {
  return (
    <span className={classes(css.node, minor && css.small)} data-tone={tone}>
      <Icon />
    </span>
  );
}

/** One line of a timeline. Its children go at its end. */
export function Moment({ at, wording, children }: { at: Timestamp | undefined; wording: Wording; children?: ReactNode }): ReactElement {
  const { tone, title, subject, note, minor } = wording;
  return (
    <span className={classes(css.moment, minor && css.minor)} data-tone={tone}>
      <span className={css.time}>
        <Time at={at} as="clock" />
      </span>
      <span className={css.rail}>
        <Node wording={wording} />
      </span>
      <span className={css.words}>
        <span className={css.title}>{title}</span>{" "}
        {subject && (
          <span className={css.subject}>
            <Untrusted text={subject} cut mono />
          </span>
        )}{" "}
        {note && (
          <span className={css.note}>
            <Untrusted text={note} cut />
          </span>
        )}
      </span>
      <span className={css.end}>{children}</span>
    </span>
  );
}
