import { Code } from "@connectrpc/connect";
import type { CallError, CallResult, Pack } from "@gen/tools/v1/pack_pb";
import { FlaskConical, Route, ShieldCheck } from "lucide-react";
import { type ReactElement, useEffect, useRef } from "react";

import { codeOf } from "@/api";
import { Button, Card, Empty, LinkButton, Notice, Refusal, sentence, Skeleton, Stack, State, Untrusted } from "@/ui";

import { Held } from "./Held";
import { Output } from "./Output";
import css from "./packs.module.css";
import type { Trial } from "./trials";

/** What has become of the last call. */
export function Outcome({ pack, trial: { running, result, error } }: { pack: Pack; trial: Trial }): ReactElement {
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (running) frame.current?.scrollIntoView({ block: "nearest" });
  }, [running]);
  const held = result?.error?.code === "approval_pending" && result.approvalId !== "";
  const state = running ? <State state="running" tone="accent" /> : result && !held && <State state={result.error ? "failed" : "ok"}>{result.error ? "Failed" : "Done"}</State>;
  const links = result?.taskId && (
    <>
      {result.approvalId && !held && (
        <LinkButton size="small" icon={ShieldCheck} href={`/approvals/${result.approvalId}`}>
          Approval
        </LinkButton>
      )}
      <LinkButton size="small" icon={Route} href={`/tasks/${result.taskId}`}>
        Trajectory
      </LinkButton>
    </>
  );
  const cancel = running && (
    <Button size="small" onClick={() => running.abort()}>
      Cancel
    </Button>
  );
  return (
    <div ref={frame} role="region" aria-label="Result">
      <Card title="Result" actions={<span role="status">{state}</span>} footer={cancel || links}>
        {running ? <Skeleton /> : error ? <Lost error={error} /> : !result ? <Untried pack={pack} /> : held ? <Held pack={pack.name} approvalId={result.approvalId} /> : <Result pack={pack} result={result} />}
      </Card>
    </div>
  );
}

function Untried({ pack }: { pack: Pack }): ReactElement {
  return (
    <Empty icon={FlaskConical} title="No call yet">
      This is a real call by your key, and goes in the audit log. {pack.risk !== "read" && "It stops at the gate, as an agent's would."}
    </Empty>
  );
}

function Lost({ error }: { error: unknown }): ReactElement {
  const code = codeOf(error);
  return (
    <Stack gap={3}>
      {code === Code.Canceled ? <Notice title="You canceled the call" /> : <Refusal error={error} />}
      {[Code.Canceled, Code.Unavailable].includes(code) && (
        <p className="muted small">A risky call that had begun is finished all the same. Calling again with the same arguments gets its result, and does not repeat it.</p>
      )}
    </Stack>
  );
}

function Result({ pack, result }: { pack: Pack; result: CallResult }): ReactElement {
  return (
    <Stack>
      {result.replayed && (
        <Notice title="This is the first result again">
          The same write was made before, so nothing was sent. To make it a second time, give a new <code>idempotency_key</code>.
        </Notice>
      )}
      {result.error && <Failed error={result.error} />}
      <Output key={result.id} result={result} schema={pack.outputSchemaJson} />
    </Stack>
  );
}

function Failed({ error: { code, message, problems } }: { error: CallError }): ReactElement {
  return (
    <Notice tone="bad" title={sentence(code)}>
      <Untrusted text={message} lines />
      {problems.length > 0 && (
        <ul className={css.problems}>
          {problems.map(({ pointer, expected }, index) => (
            <li key={index}>
              <Untrusted text={pointer || "/"} mono />: <Untrusted text={expected} />
            </li>
          ))}
        </ul>
      )}
    </Notice>
  );
}
