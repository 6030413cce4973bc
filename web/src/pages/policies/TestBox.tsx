import { type EgressVerdict, PolicyService } from "@gen/v1/policy_pb";
import { Plus } from "lucide-react";
import { type ReactElement, useEffect, useEffectEvent } from "react";

import { messageOf, useRead } from "@/api";
import { Button, Card, CodeBlock, Field, Input, namesIn, Prose, Select, Skeleton, Spinner, Stack, Untrusted, useParam, useSettled } from "@/ui";

import { placeOf } from "./sources";
import css from "./TestBox.module.css";
import { Verdict } from "./Verdict";

interface Props {
  /** Judge as for this sandbox, or else by `policy`. */
  sandboxId?: string;
  policy?: string;
  /** The policy cannot be read, so nothing can be judged. */
  broken?: boolean;
  onVerdict?: (verdict: EgressVerdict | undefined) => void;
  onLine?: (line: number) => void;
  /** Takes the policy with a rule added. */
  onPolicy?: (policy: string) => void;
}

const methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];
const trusts = [["", "Not set"], "read-only", "api", "code", "untrusted", "strict"] as const;

/** Asks, as one types, whether a request would pass. The request is kept in the address. */
export function TestBox({ sandboxId, policy, broken, onVerdict, onLine, onPolicy }: Props): ReactElement {
  const [method, setMethod] = useParam("method", "GET");
  const [url, setUrl] = useParam("url");
  const [trust, setTrust] = useParam("trust");
  const [labels, setLabels] = useParam("labels");
  const asked = { url: useSettled(url).trim(), policy: useSettled(policy), labels: useSettled(labels) };
  const connection = /^\s*(tcp|passthrough):/i.test(asked.url);
  const enabled = asked.url !== "" && !broken;
  const subject = sandboxId ? { sandboxId } : { policy: asked.policy, trust, labels: namesIn(asked.labels) };
  const read = useRead(
    PolicyService.method.checkEgress,
    { url: asked.url, method: connection ? "" : method, ...subject },
    { enabled, keep: true, on: ["task", "tenant", "secret"] },
  );
  const verdict = enabled && !read.error ? read.data : undefined;
  const current = asked.policy === policy && asked.url === url.trim() && asked.labels === labels && !read.isPlaceholderData;
  const report = useEffectEvent(() => onVerdict?.(verdict));
  useEffect(() => report(), [verdict]);

  return (
    <Card title="Would this request pass?" actions={verdict && !current && <Spinner />}>
      <Stack gap={3}>
        <Field label="URL">
          <Input mono inputMode="url" placeholder="https://api.shop.example/v1/items" value={url} onValue={setUrl} />
        </Field>
        <div className={css.choices}>
          <Field label="Method">
            <Select disabled={connection} options={[...new Set([...methods, method])]} value={method} onValue={setMethod} />
          </Field>
          {!sandboxId && (
            <>
              <Field label="Trust">
                <Select options={trusts} value={trust} onValue={setTrust} />
              </Field>
              <Field label="Labels">
                <Input placeholder="None" value={labels} onValue={setLabels} />
              </Field>
            </>
          )}
        </div>
        <div aria-live="polite" aria-busy={enabled && !current} className={css.answer}>
          {!asked.url ? (
            <p className="muted small">
              Type a URL, or <code>tcp://host:port</code> for a connection.
            </p>
          ) : broken ? (
            <p className="muted small">The policy cannot be read. Mend its errors first.</p>
          ) : read.error ? (
            <p className={css.error}>
              <Untrusted text={messageOf(read.error).replace(/^url: /, "The URL ")} />
            </p>
          ) : verdict ? (
            <Answer verdict={verdict} onLine={onLine} onAdd={onPolicy && (() => current && onPolicy(verdict.amendedPolicy))} />
          ) : (
            <Skeleton lines={2} />
          )}
        </div>
        <p className={css.note}>Nothing is sent and no name is resolved, so the address guard and standing rules may still refuse it.</p>
      </Stack>
    </Card>
  );
}

function Answer({ verdict, onLine, onAdd }: { verdict: EgressVerdict; onLine?: (line: number) => void; onAdd?: () => void }): ReactElement {
  const { source, line, rule, advice } = verdict;
  const place = onLine && source === "policy" && (
    <button type="button" className={css.place} onClick={() => onLine(line)}>
      {placeOf(source, line)}
    </button>
  );
  return (
    <Stack gap={3}>
      <Verdict verdict={verdict} place={place || undefined} />
      {rule ? (
        <Stack gap={2}>
          <CodeBlock label="The rule that would allow it" text={rule} exact copy={!onAdd} />
          {onAdd && (
            <Button icon={Plus} onClick={onAdd}>
              Add this rule
            </Button>
          )}
        </Stack>
      ) : (
        advice && (
          <p className="small">
            <Prose text={advice} />
          </p>
        )
      )}
    </Stack>
  );
}
