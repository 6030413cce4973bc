import { CircleAlert, CircleCheck, X } from "lucide-react";
import { type ReactElement, useSyncExternalStore } from "react";

import { messageOf } from "@/api";

import { Button } from "./Button";
import css from "./Toast.module.css";
import { Untrusted } from "./Untrusted";

interface Toast {
  id: number;
  text: string;
  tone: "good" | "bad";
}

let toasts: Toast[] = [];
let made = 0;
const listeners = new Set<() => void>();

function show(now: Toast[]): void {
  toasts = now;
  for (const listener of listeners) listener();
}

function dismiss(id: number): void {
  show(toasts.filter((each) => each.id !== id));
}

/** Says briefly that something was done. A failure stays longer. */
export function toast(text: string, tone: Toast["tone"] = "good"): void {
  const id = ++made;
  show([...toasts.slice(-2), { id, text, tone }]);
  setTimeout(() => dismiss(id), tone === "bad" ? 12_000 : 4000);
}

/** Reports the failure of an act that has no form to show it in. */
export function toastError(error: unknown): void {
  toast(messageOf(error), "bad");
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function Toasts(): ReactElement {
  return (
    <div className={css.toasts} aria-live="polite">
      {useSyncExternalStore(subscribe, () => toasts).map(({ id, text, tone }) => (
        <div key={id} className={css.toast} data-tone={tone}>
          {tone === "bad" ? <CircleAlert /> : <CircleCheck />}
          <Untrusted text={text.slice(0, 500)} />
          <Button variant="quiet" size="small" icon={X} label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}
