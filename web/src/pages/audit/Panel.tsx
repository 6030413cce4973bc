import type { Entry } from "@gen/v1/audit_pb";
import { X } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";

import { Button, CopyButton, count, Dialog, useKeys, useMedia } from "@/ui";

import { Node } from "./Moment";
import css from "./Timeline.module.css";
import { describe } from "./wording";

interface Props {
  number: bigint;
  /** Unset until it is loaded. */
  entry: Entry | undefined;
  onClose: () => void;
  children: ReactNode;
}

/** Holds an entry's details beside the timeline, or over it where there is no room. */
export function Panel({ number, entry, onClose, children }: Props): ReactElement {
  const wording = entry && describe(entry);
  const name = `Entry ${count(number)}`;
  const title = wording?.heading ?? wording?.title ?? name;
  useKeys({ Escape: onClose });
  const narrow = useMedia("(width < 1150px)");
  const [over, setOver] = useState(narrow);
  // The other layout mounts the details anew, which would close a dialog that they have opened.
  if (over !== narrow && document.querySelectorAll("dialog[open]").length <= Number(over)) setOver(narrow);
  if (over) {
    return (
      <Dialog title={title} description={wording && name} onClose={onClose}>
        {children}
      </Dialog>
    );
  }
  return (
    <aside className={css.panel} aria-label={name}>
      <header>
        {wording && <Node wording={{ ...wording, minor: false }} />}
        <h2>{title}</h2>
        <span className="muted small numeric">#{count(number)}</span>
        <CopyButton text={`${location.origin}${location.pathname}?entry=${number}`} label="Copy a link to this entry" />
        <Button size="small" variant="quiet" icon={X} label="Close" onClick={onClose} />
      </header>
      <div key={number} className={css.sheet}>
        {children}
      </div>
    </aside>
  );
}
