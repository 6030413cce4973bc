import type { EgressVerdict } from "@gen/v1/policy_pb";
import { CircleCheck, CirclePause, CircleX, type LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { Link } from "wouter";

import { Badge, Facts, Notice, Prose, Risk, Row, Stack, type Tone, Untrusted } from "@/ui";

import { pageOf, placeOf } from "./sources";

const outcomes: Record<string, [Tone, LucideIcon, string]> = {
  allowed: ["good", CircleCheck, "Allowed"],
  held: ["warn", CirclePause, "Held at the gate"],
};

/** What egress would do with a request, and why. `place` stands in for the words that name the deciding rule. */
export function Verdict({ verdict, place }: { verdict: EgressVerdict; place?: ReactNode }): ReactElement {
  const { outcome, reason, source, line, scope, risk, trust, labels, readings } = verdict;
  const [tone, icon, title] = outcomes[outcome] ?? ["bad", CircleX, "Denied"];
  const page = pageOf(source, line);
  const words = source && placeOf(source, line);
  return (
    <Stack gap={words || trust || labels.length + readings.length > 0 ? 3 : 0}>
      <Notice tone={tone} icon={icon} title={title}>
        <Prose text={reason} />
      </Notice>
      <Facts
        items={[
          ["Decided by", place ?? (page ? <Link href={page}>{words}</Link> : words)],
          ["Scope", scope && <span className="mono">{scope}</span>],
          ["Risk", risk && <Risk risk={risk} />],
          ["Trust", trust],
          ["Labels", labels.length > 0 && <Labels labels={labels} />],
          [
            "Path read as",
            readings.length > 0 && (
              <Stack gap={0}>
                {readings.map((reading, index) => (
                  <Untrusted key={index} text={reading} mono exact />
                ))}
              </Stack>
            ),
          ],
        ]}
      />
    </Stack>
  );
}

export function Labels({ labels }: { labels: string[] }): ReactElement {
  return (
    <Row gap={1}>
      {labels.map((label) => (
        <Badge key={label} tone="warn">
          {label}
        </Badge>
      ))}
    </Row>
  );
}

export function Warnings({ warnings }: { warnings: string[] }): ReactNode {
  return warnings.map((warning) => (
    <Notice key={warning} tone="warn">
      <Prose text={warning} />
    </Notice>
  ));
}
