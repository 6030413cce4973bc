import type { EffectiveRule } from "@gen/v1/policy_pb";
import { Ban, Check, CircleSlash, KeyRound, TriangleAlert } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";
import { Link } from "wouter";

import { Badge, Button, count, Prose, Risk, Untrusted } from "@/ui";

import css from "./RuleList.module.css";
import { pageOf, placeOf } from "./sources";

const firstShown = 30;

/** Effective rules of one kind, under a heading. */
export function RuleList({ title, rules, denies }: { title: string; rules: EffectiveRule[]; denies?: boolean }): ReactNode {
  const [all, setAll] = useState(false);
  if (rules.length === 0) return null;
  return (
    <div className={css.group}>
      <h3>{title}</h3>
      <ul aria-label={title}>
        {(all ? rules : rules.slice(0, firstShown)).map((rule, index) => (
          <Rule key={index} rule={rule} denies={denies} />
        ))}
      </ul>
      {!all && rules.length > firstShown && (
        <Button variant="quiet" size="small" className={css.more} onClick={() => setAll(true)}>
          Show all {count(rules.length)}
        </Button>
      )}
    </div>
  );
}

const protocolNames: Record<string, string> = { https: "HTTPS", http: "HTTP", tcp: "TCP", passthrough: "TLS passthrough" };
const usualPorts: Record<string, number> = { https: 443, http: 80, passthrough: 443 };

function reachOf({ ports, methods, paths }: EffectiveRule): string {
  const ways = ports.map(({ protocol, port }) => [protocolNames[protocol], port !== usualPorts[protocol] && (port ? `port ${port}` : "any port")].filter(Boolean).join(" "));
  if (ports.some(({ protocol }) => protocol === "tcp" || protocol === "passthrough")) return `${ways.join(", ")} · not inspected`;
  return [ways.join(", "), methods.join(", ") || "Any method", paths.length === 0 && "any path"].filter(Boolean).join(" · ");
}

function Rule({ rule, denies }: { rule: EffectiveRule; denies?: boolean }): ReactElement {
  const { state, source, line, preset, host, paths, scope, accepts, reason } = rule;
  const [tone, Icon] = denies ? ["bad", Ban] : state === "active" ? ["good", Check] : state === "void" ? ["neutral", CircleSlash] : ["warn", TriangleAlert];
  const risks = [...new Set([rule.risk, rule.secretRisk])].filter((risk) => risk && risk !== "read");
  const page = pageOf(source, line);
  const place = preset ? `Preset ${preset}` : placeOf(source, line);
  return (
    <li className={css.rule} data-tone={tone}>
      <span className={css.icon}>
        <Icon />
      </span>
      <div className={css.words}>
        <div className={css.head}>
          <span className={state === "void" ? css.void : css.host}>{host === "*" ? (source === "default" ? "Any public host" : "Any host") : <Untrusted text={host} mono />}</span>
          {state === "void" && <Badge>No effect</Badge>}
          {state === "narrowed" && <Badge tone="warn">Narrowed</Badge>}
          {scope && (
            <Badge icon={KeyRound} title="The scope of its secret">
              {scope}
            </Badge>
          )}
          {risks.map((risk) => (
            <Risk key={risk} risk={risk} />
          ))}
          {accepts.length > 0 && <Badge>accepts {accepts.join(", ")}</Badge>}
        </div>
        <div className={css.reach}>
          {reachOf(rule)}
          {paths.map((path) => (
            <code key={path}>
              <Untrusted text={path} />
            </code>
          ))}
        </div>
        {reason && (
          <div className={css.reason}>
            <Prose text={reason} />
          </div>
        )}
      </div>
      <span className={css.place}>{page ? <Link href={page}>{place}</Link> : place}</span>
    </li>
  );
}
