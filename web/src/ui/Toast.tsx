import { CircleAlert, CircleCheck, X } from "lucide-react";
import type { ReactElement } from "react";

import { createStore, messageOf, useStore } from "@/api";

import { Button } from "./Button";
import css from "./Toast.module.css";
import { Untrusted } from "./Untrusted";

interface Toast {
  id: number;
  text: string;
  tone: "good" | "bad";
}

const toasts = createStore<Toast[]>([]);
let made = 0;

function dismiss(id: number): void {
  toasts.set(toasts.get().filter((each) => each.id !== id));
}

/** Says briefly that something was done, in place of the last such word. A failure stays, and for longer. */
export function toast(text: string, tone: Toast["tone"] = "good"): void {
  const id = ++made;
  toasts.set([...toasts.get().filter((each) => each.tone === "bad").slice(-2), { id, text, tone }]);
  setTimeout(() => dismiss(id), tone === "bad" ? 12_000 : 4000);
}

/** Reports the failure of an act that has no form to show it in. */
export function toastError(error: unknown): void {
  toast(messageOf(error), "bad");
}

export function Toasts(): ReactElement {
  return (
    <div className={css.toasts} aria-live="polite">
      {useStore(toasts).map(({ id, text, tone }) => (
        <div key={id} className={css.toast} data-tone={tone}>
          {tone === "bad" ? <CircleAlert /> : <CircleCheck />}
          <Untrusted text={text.slice(0, 500)} />
          <Button variant="quiet" size="small" icon={X} label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}
