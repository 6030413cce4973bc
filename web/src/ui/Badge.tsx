import { type LucideIcon, Tag } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

import css from "./Badge.module.css";
import { sentence } from "./format";
import { Row } from "./Layout";

export type Tone = "neutral" | "accent" | "good" | "warn" | "bad";

/** A short attribute, such as a role, a risk or a label. */
export function Badge({ tone = "neutral", icon: Icon, title, children }: { tone?: Tone; icon?: LucideIcon; title?: string; children: ReactNode }): ReactElement {
  return (
    <span className={css.badge} data-tone={tone} title={title}>
      {Icon && <Icon />}
      {children}
    </span>
  );
}

const statesOf: [Tone, string[]][] = [
  ["good", ["running", "active", "approved", "promoted", "ok", "ready", "answered", "allowed"]],
  ["warn", ["pending", "waiting", "staged", "warned", "draining", "cordoned", "held", "timeout", "unknown"]],
  ["accent", ["starting", "paused", "pausing", "resuming", "sending", "building"]],
  ["bad", ["denied", "rejected", "failed", "lost", "stopped", "refusing", "blocked", "out_of_memory", "blocked_syscall"]],
];

/** The tone that one of the API's states or endings has everywhere. */
export function toneOf(state: string): Tone {
  return statesOf.find(([, states]) => states.includes(state))?.[0] ?? "neutral";
}

/** One of the API's states or endings. */
export function State({ state, tone, children }: { state: string; tone?: Tone; children?: ReactNode }): ReactElement {
  return (
    <Badge tone={tone ?? toneOf(state)}>
      <span className={css.dot} />
      {children ?? sentence(state)}
    </Badge>
  );
}

/** The labels of a task, or of what it made. */
export function Labels({ labels, nowrap }: { labels: readonly string[]; nowrap?: boolean }): ReactElement {
  return (
    <Row gap={1} nowrap={nowrap}>
      {labels.map((label) => (
        <Badge key={label} tone="warn" icon={Tag}>
          {label}
        </Badge>
      ))}
    </Row>
  );
}

const riskTones: Record<string, Tone> = { read: "neutral", write: "warn" };

/** What the gate takes an act to risk. */
export function Risk({ risk }: { risk: string }): ReactElement {
  return <Badge tone={riskTones[risk] ?? "bad"}>{risk}</Badge>;
}
