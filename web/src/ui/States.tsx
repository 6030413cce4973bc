import { Code } from "@connectrpc/connect";
import { CircleAlert, CircleCheck, Info, Lock, type LucideIcon, SearchX, TriangleAlert, WifiOff } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

import { codeOf, messageOf, type Read } from "@/api";

import type { Tone } from "./Badge";
import { Button } from "./Button";
import css from "./States.module.css";
import { Untrusted } from "./Untrusted";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  tone?: Tone;
  action?: ReactNode;
  /** What would be here, and how to get it. */
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, tone = "neutral", action, children }: EmptyProps): ReactElement {
  return (
    <div className={css.empty}>
      <span className={css.icon} data-tone={tone}>
        <Icon />
      </span>
      <strong>{title}</strong>
      {children && <p className="muted small">{children}</p>}
      {action && <div className={css.action}>{action}</div>}
    </div>
  );
}

const failures: Partial<Record<Code, [LucideIcon, string]>> = {
  [Code.NotFound]: [SearchX, "Not found"],
  [Code.PermissionDenied]: [Lock, "You may not see this"],
  [Code.Unavailable]: [WifiOff, "Not available right now"],
};

/** Stands in for what could not be read. */
export function Failure({ error, retry }: { error: unknown; retry?: () => unknown }): ReactElement {
  const code = codeOf(error);
  const [icon, title] = failures[code] ?? [CircleAlert, "This could not be loaded"];
  const lasting = code === Code.NotFound || code === Code.PermissionDenied;
  return (
    <div role="alert">
      <Empty icon={icon} title={title} tone={lasting ? "neutral" : "bad"} action={retry && !lasting && <Button onClick={() => retry()}>Try again</Button>}>
        <Untrusted text={messageOf(error)} />
      </Empty>
    </div>
  );
}

export function Skeleton({ lines = 4 }: { lines?: number }): ReactElement {
  return (
    <div className={css.skeleton} role="status" aria-label="Loading" aria-busy>
      {Array.from({ length: lines }, (_, line) => (
        <div key={line} style={{ width: `${92 - ((line * 23) % 48)}%` }} />
      ))}
    </div>
  );
}

/** Shows a read's data, or that it is loading or has failed. Data stays up through a failure that may pass. */
export function Loaded<T>({ read, lines, children }: { read: Read<T>; lines?: number; children: (data: T) => ReactNode }): ReactNode {
  const gone = read.error && [Code.NotFound, Code.PermissionDenied].includes(codeOf(read.error));
  if (read.data !== undefined && !gone) return children(read.data);
  return read.error ? <Failure error={read.error} retry={read.refetch} /> : <Skeleton lines={lines} />;
}

const noticeIcons: Record<Tone, LucideIcon> = { neutral: Info, accent: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

interface NoticeProps {
  tone?: Tone;
  icon?: LucideIcon;
  title?: ReactNode;
  action?: ReactNode;
  children?: ReactNode;
}

/** A remark in the flow of a page. */
export function Notice({ tone = "neutral", icon: Icon = noticeIcons[tone], title, action, children }: NoticeProps): ReactElement {
  return (
    <div className={css.notice} data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div className={css.words}>
        {title && <strong>{title}</strong>}
        {children && <div>{children}</div>}
      </div>
      {action}
    </div>
  );
}

/** Why a change failed, if it did. */
export function Refusal({ error }: { error: unknown }): ReactNode {
  return error ? (
    <Notice tone="bad">
      <Untrusted text={messageOf(error)} lines />
    </Notice>
  ) : null;
}
