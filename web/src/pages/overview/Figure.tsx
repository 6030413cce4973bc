import type { LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

import type { Read } from "@/api";
import { count, Stat, type Tone } from "@/ui";

interface Props<T> {
  label: string;
  icon: LucideIcon;
  href: string;
  read: Read<T>;
  show: (data: T) => { value: string; note: ReactNode; tone?: Tone };
}

/** A figure that keeps its place while it loads, and when it cannot. An old one does not pass for current. */
export function Figure<T>({ read, show, ...stat }: Props<T>): ReactElement {
  const { value, note, tone } = read.data === undefined ? { value: "–", note: read.error ? "Could not be loaded" : "Loading…" } : show(read.data);
  return (
    <Stat {...stat} value={value} tone={tone}>
      {read.error && read.data !== undefined ? "Out of date: could not be read again" : note}
    </Stat>
  );
}

/** How many items a list has, as far as its first page tells. */
export function atLeast({ items, nextPageToken }: { items: unknown[]; nextPageToken: string }): string {
  return count(items.length) + (nextPageToken ? "+" : "");
}
