import { useEffect } from "react";

import { useKeys } from "@/ui";

type Action = (event: KeyboardEvent) => void;

/** A letter this soon after one that did nothing is part of a word. */
const wordMs = 1000;

const acted = new WeakSet<KeyboardEvent>();
let previous: KeyboardEvent | undefined;
let latest: KeyboardEvent | undefined;

function note(event: KeyboardEvent): void {
  if (event !== latest && event.key !== "Shift") [previous, latest] = [latest, event];
}

// The same letter again is a second try.
function continuesWord({ key, timeStamp }: KeyboardEvent): boolean {
  const typed = previous?.key.length === 1 || previous?.key === "Backspace";
  return previous !== undefined && typed && !acted.has(previous) && previous.key !== key && timeStamp - previous.timeStamp < wordMs;
}

function unlessInWord(act: Action): Action {
  return (event) => {
    if (continuesWord(event)) return;
    acted.add(event);
    act(event);
  };
}

/** As `useKeys`, but deaf to the letters of a word, such as those of a reason that has missed its field. */
export function useLetters(actions: Record<string, Action | false>): void {
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => note(event);
    addEventListener("keydown", listener, true);
    return () => removeEventListener("keydown", listener, true);
  }, []);
  useKeys(Object.fromEntries(Object.entries(actions).map(([key, act]) => [key, act && unlessInWord(act)])));
}
