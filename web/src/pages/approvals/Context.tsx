import type { Approval, Decision, Step } from "@gen/v1/approval_pb";
import { Blocks, Check, Globe, type LucideIcon, ShieldCheck, SquareTerminal, X } from "lucide-react";
import { type ReactElement, type ReactNode, useState } from "react";
import { Link } from "wouter";

import { Button, Facts, Id, Labels, plural, Time, type Tone, Untrusted } from "@/ui";

import css from "./Context.module.css";
import { consents, deciderOf } from "./standing";

/** Whose it is, who has decided, and what the task did before. */
export function Context({ approval }: { approval: Approval }): ReactElement {
  const { id, taskId, sandboxId, history, request, call, labels, coAskers, decisions, approversNeeded } = approval;
  const scopes = call?.scopes.join(", ") ?? request?.scope;
  // An execution has no sandbox until it starts.
  const started = approval.kind !== "execution" || approval.outcome !== "";
  return (
    <div className={css.context}>
      <section>
        <Facts
          items={[
            ["Also for", coAskers.length > 0 && <Untrusted text={coAskers.join(", ")} />],
            ["Task", history?.taskName ? <Untrusted text={history.taskName} cut /> : <Id id={taskId} href={`/tasks/${taskId}`} />],
            ["Sandbox", sandboxId && <Id id={sandboxId} href={started ? `/sandboxes/${sandboxId}` : undefined} />],
            ["Secret", request?.secret && <Untrusted text={request.secret} mono />],
            ["Scope", scopes && <Untrusted text={scopes} mono />],
            ["Labels", labels.length > 0 && <Labels labels={labels} />],
            ["Key", <Id id={approval.keyId} />],
            ["Approval", <Id id={id} copy />],
          ]}
        />
      </section>
      {(decisions.length > 0 || approversNeeded > 1) && (
        <section>
          <header>
            <h3>Decisions</h3>
            {approversNeeded > 1 && <span className="muted">{`${consents(approval)} of ${approversNeeded} approvers`}</span>}
          </header>
          {decisions.length === 0 && <p className="muted">Two different people must approve.</p>}
          <ol>
            {decisions.map((decision, index) => (
              <Word key={index} decision={decision} />
            ))}
          </ol>
        </section>
      )}
      <History approval={approval} />
    </div>
  );
}

function Entry({ icon: Icon, tone, children }: { icon: LucideIcon; tone: Tone; children: ReactNode }): ReactElement {
  return (
    <li className={css.entry}>
      <span className={css.icon} data-tone={tone}>
        <Icon />
      </span>
      <div>{children}</div>
    </li>
  );
}

function Word({ decision }: { decision: Decision }): ReactElement {
  return (
    <Entry icon={decision.approved ? Check : X} tone={decision.approved ? "good" : "bad"}>
      <Untrusted text={deciderOf(decision)} />
      <div className="muted">
        {decision.approved ? "Approved" : "Denied"} · <Time at={decision.time} />
      </div>
      {decision.comment && (
        <q>
          <Untrusted text={decision.comment} />
        </q>
      )}
    </Entry>
  );
}

const icons: Record<string, LucideIcon> = { run: SquareTerminal, call: Blocks, approval: ShieldCheck };
const fewSteps = 3;

function toneOfStep({ result }: Step): Tone {
  if (/^(refused|denied|failed)|exit [^0]|unknown/.test(result)) return "bad";
  return result.startsWith("approved") ? "good" : "neutral";
}

function resultOf({ result }: Step): string {
  return result.replace(/^exited, /, "").replace(/^./, (first) => first.toUpperCase());
}

function History({ approval: { id, taskId, history, withheld } }: { approval: Approval }): ReactElement {
  const [all, setAll] = useState(false);
  const steps = history?.steps ?? [];
  // A refusal is never among what is folded away.
  const latest = [...steps.filter(({ kind }) => kind !== "egress").slice(-fewSteps), ...steps.slice(-1)];
  const shown = steps.filter((step) => all || steps.length <= 2 * fewSteps || latest.includes(step) || toneOfStep(step) === "bad");
  return (
    <section>
      <header>
        <h3>The task so far</h3>
        <Link href={`/tasks/${taskId}?approval=${id}`}>Trajectory</Link>
      </header>
      <p className="muted">
        {history?.writes ? plural(history.writes, "risky write") : "No risky write"} made.{withheld && " Its requests are withheld."}
      </p>
      <ol aria-label="Steps">
        {shown.map((step, index) => (
          <Entry key={index} icon={icons[step.kind] ?? Globe} tone={toneOfStep(step)}>
            <div className={css.summary} title={step.summary}>
              <Untrusted text={step.summary} mono />
            </div>
            <div className={css.result} title={step.result}>
              <Untrusted text={resultOf(step)} />
              {step.time && " · "}
              <Time at={step.time} />
            </div>
          </Entry>
        ))}
      </ol>
      {shown.length < steps.length && (
        <Button size="small" onClick={() => setAll(true)}>
          Show {steps.length - shown.length} more
        </Button>
      )}
    </section>
  );
}
