import { Check, CircleSlash, X } from "lucide-react";
import { memo, type ReactElement, useLayoutEffect, useRef } from "react";

import { Badge, Button, Card, duration, LinkButton, Refusal, Row, Spinner, State, Untrusted, useNow } from "@/ui";

import { type Build, cancelBuild, type Step } from "./build";
import css from "./BuildLog.module.css";

/** Drops colours and cursor moves, and keeps of a line that was redrawn its last form. */
function plain(output: string): string {
  return output
    .replace(/\p{Cc}\[[0-9;?]{0,32}[A-Za-z]/gu, (sequence) => (sequence.startsWith("\x1b") ? "" : sequence))
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();
}

/** A build's steps and output. It follows the end until one scrolls away. */
export function BuildLog({ build: { name, state, steps, total, error, endedAt } }: { build: Build }): ReactElement {
  const log = useRef<HTMLOListElement>(null);
  const following = useRef(true);
  const now = useNow();
  useLayoutEffect(() => {
    if (following.current) log.current?.scrollTo(0, log.current.scrollHeight);
  }, [steps]);
  const scrolled = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void => {
    following.current = scrollHeight - scrollTop - clientHeight < 24;
  };
  const number = steps.at(-1)?.number ?? 0;
  const elapsed = duration((endedAt ?? now) - (steps[0]?.startedAt ?? now));
  const actions = (
    <Row>
      <span role="status">
        <State state={state} />
      </span>
      {state === "building" && (
        <Button size="small" variant="danger" onClick={cancelBuild}>
          Cancel build
        </Button>
      )}
      {state === "ready" && (
        <LinkButton size="small" href={`/templates/${name}`}>
          Open template
        </LinkButton>
      )}
    </Row>
  );
  return (
    <Card flush title={`Build of ${name}`} description={`${state === "building" && total > 0 ? `Step ${number} of ${total} · ` : ""}${elapsed}`} actions={actions}>
      <ol ref={log} className={css.log} aria-label="Build log" tabIndex={0} onScroll={(event) => scrolled(event.currentTarget)}>
        {steps.map((step, index) => {
          const next = steps[index + 1];
          return <StepLog key={index} step={step} state={next ? "ready" : state} endedAt={next?.startedAt ?? endedAt} />;
        })}
      </ol>
      {state === "failed" && (
        <div className={css.failure}>
          <Refusal error={error} />
        </div>
      )}
    </Card>
  );
}

const looks = { building: ["accent", Spinner], ready: ["good", Check], failed: ["bad", X], cancelled: ["neutral", CircleSlash] } as const;

const StepLog = memo(function StepLog({ step, state, endedAt }: { step: Step; state: Build["state"]; endedAt: number | undefined }): ReactElement {
  const [tone, Icon] = looks[state];
  const output = plain(step.output);
  return (
    <li>
      <div className={css.step} data-tone={tone}>
        <Icon />
        <span className={css.instruction}>
          <Untrusted text={step.instruction} mono={step.number > 0} cut />
        </span>
        {step.cached ? <Badge>Cached</Badge> : endedAt && <span className="muted numeric nowrap">{duration(endedAt - step.startedAt)}</span>}
      </div>
      {output && (
        <pre className={css.output}>
          {step.cut && <span className="muted">{"Earlier output is left out.\n"}</span>}
          <Untrusted text={output} lines />
        </pre>
      )}
    </li>
  );
});
