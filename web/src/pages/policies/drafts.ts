import { useEffect, useState } from "react";

import { tenant, useIdentity } from "@/api";
import { warnOfLeaving } from "@/ui";

/** An edit, and the text that it began from. */
interface Edit {
  base: string;
  text: string;
}

export interface Draft extends Edit {
  dirty: boolean;
  /** Someone has changed the stored text since the edit began. */
  behind: boolean;
  setText: (text: string) => void;
  /** Goes on from the stored text as it is now. */
  rebase: (text: string) => void;
  /** Notes that `text` has been stored, and keeps what was typed meanwhile. */
  saved: (text: string) => void;
  discard: () => void;
}

const itemOf = (keyId: string, name: string): string => `glovebox.draft.${tenant}.${keyId}.${name}`;

function load(item: string): Edit | undefined {
  try {
    const { base, text } = JSON.parse(sessionStorage.getItem(item) ?? "{}") as Partial<Edit>;
    return typeof base === "string" && typeof text === "string" ? { base, text } : undefined;
  } catch {
    return undefined;
  }
}

function keep(item: string, edit: Edit | undefined): void {
  try {
    if (edit) sessionStorage.setItem(item, JSON.stringify(edit));
    else sessionStorage.removeItem(item);
  } catch {
    // Without room, the edit lasts as long as its page.
  }
}

/** Says whether a text has unsaved changes in this tab. */
export function useHasDraft(): (name: string) => boolean {
  const { keyId } = useIdentity();
  return (name) => load(itemOf(keyId, name)) !== undefined;
}

/** An edit of a stored text, which outlasts a visit to another page and a reload. Give its component `name` as a key. */
export function useDraft(name: string, stored: string): Draft {
  const item = itemOf(useIdentity().keyId, name);
  const [kept, setEdit] = useState(() => load(item));
  const edit = kept?.text === stored ? undefined : kept;
  const dirty = edit !== undefined;
  if (kept && !edit) setEdit(undefined);
  useEffect(() => keep(item, edit), [item, edit]);
  useEffect(() => (dirty ? warnOfLeaving() : undefined), [dirty]);
  const { base, text } = edit ?? { base: stored, text: stored };
  return {
    base,
    text,
    dirty,
    behind: base !== stored,
    setText: (typed) => setEdit({ base, text: typed }),
    rebase: (typed) => setEdit({ base: stored, text: typed }),
    saved: (put) => setEdit((now) => now && { base: put, text: now.text }),
    discard: () => {
      keep(item, undefined); // The page may go before its effects run.
      setEdit(undefined);
    },
  };
}
