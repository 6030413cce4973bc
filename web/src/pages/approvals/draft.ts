import { useState } from "react";

/** The reason typed for one approval. It outlasts a look at another, a reload and a new sign-in. */
export function useDraft(id: string): [string, (text: string) => void] {
  const item = `glovebox.reason.${id}`;
  const [text, setText] = useState(() => sessionStorage.getItem(item) ?? "");
  const keep = (now: string): void => {
    setText(now);
    if (now) sessionStorage.setItem(item, now);
    else sessionStorage.removeItem(item);
  };
  return [text, keep];
}
