import { PolicyService, type SuggestRuleResponse } from "@gen/v1/policy_pb";
import { Lightbulb } from "lucide-react";
import { type ReactElement, useState } from "react";

import { useCan, useChange, useRead } from "@/api";
import { Button, CopyButton, Dialog, Field, Input, Loaded, Notice, Prose, Refusal, Stack, State, toast, Untrusted, useSettled } from "@/ui";
import { Diff } from "@/ui/Diff";

import css from "./AllowDenied.module.css";
import { Verdict, Warnings } from "./Verdict";

interface Props {
  taskId: string;
  /** The sandbox that tried it, which makes the answer exact for its trust or its pack. */
  sandboxId?: string;
  host: string;
  port: number;
  /** Empty, like `path`, for a connection or where the log left it out. */
  method: string;
  path: string;
  protocol: string;
  onClose: () => void;
}

/** The audit log keeps this many bytes of a path. */
const loggedBytes = 512;

/** The change to a task's policy that would allow a denied request, or why there is none. */
export function AllowDenied({ taskId, sandboxId, host, port, protocol, onClose, ...logged }: Props): ReactElement {
  const connection = protocol === "tcp" || protocol === "passthrough";
  const cut = new Blob([logged.path]).size >= loggedBytes;
  const unknown = !connection && (cut || !logged.method || !logged.path);
  const [method, setMethod] = useState(logged.method || "GET");
  const [path, setPath] = useState(cut ? "" : logged.path);
  const asked = { method: useSettled(method), path: useSettled(path) };
  const read = useRead(PolicyService.method.suggestRule, { taskId, sandboxId, host, port, protocol, ...asked }, { on: ["task", "tenant", "secret"], keep: true });
  const apply = useChange(PolicyService.method.applyPolicy);
  const mayApply = useCan(PolicyService.method.applyPolicy);
  const change = read.error ? undefined : read.data;
  // Until a request is named, the answer is for `GET /`, which the agent may never have sent.
  const named = connection || (method !== "" && path !== "");
  const current = named && asked.method === method && asked.path === path && !read.isPlaceholderData;

  const submit = ({ policy, previous }: SuggestRuleResponse): void => {
    const onSuccess = (): void => {
      toast("The task has the new policy.");
      onClose();
    };
    apply.mutate({ taskId, policy, previous }, { onSuccess });
  };
  const footer = (
    <>
      <Refusal error={apply.error} />
      {change?.policy && !mayApply && <span className={css.aside}>An admin can apply this.</span>}
      <Button onClick={onClose}>Close</Button>
      {change?.policy && named && <CopyButton text={change.policy}>Copy policy</CopyButton>}
      {change?.policy && mayApply && (
        <Button variant="primary" busy={apply.isPending} disabled={!change.applicable || !current} onClick={() => submit(change)}>
          Apply to task
        </Button>
      )}
    </>
  );
  const usualPort = port === { https: 443, http: 80 }[protocol];
  return (
    <Dialog wide title={connection ? "Allow this connection" : "Allow this request"} description="The agent chose this address. Allow it only if the task should reach it." onClose={onClose} footer={footer}>
      <div className={css.request}>
        <Untrusted exact text={`${connection || unknown ? "" : `${method} `}${protocol && `${protocol}://`}${host}${usualPort ? "" : `:${port}`}${connection || unknown ? "" : path}`} />
      </div>
      {unknown && (
        <div className={css.fields}>
          <Field label="Method">
            <Input mono maxLength={32} value={method} onValue={(text) => setMethod(text.toUpperCase())} />
          </Field>
          <Field label="Path" hint={`${cut ? "The path is too long for the log." : "The log has no method or path for this denial."} Name the request to allow.`}>
            <Input mono placeholder="/v1/items" value={path} onValue={setPath} />
          </Field>
        </div>
      )}
      <Loaded read={{ data: change, error: read.error, refetch: read.refetch }}>{(data) => <Change change={data} />}</Loaded>
    </Dialog>
  );
}

function Change({ change: { verdict, previous, policy, after } }: { change: SuggestRuleResponse }): ReactElement {
  if (!policy || !after) {
    return (
      <Stack>
        {verdict && <Verdict verdict={verdict} />}
        <Notice icon={Lightbulb} title={verdict?.outcome === "denied" ? "No added rule would allow just this" : "No change is needed"}>
          <Prose text={verdict?.advice ?? ""} />
        </Notice>
      </Stack>
    );
  }
  return (
    <Stack>
      <Diff label="Change to the policy" before={previous} after={policy} />
      <dl className={css.effect}>
        <dt>Now</dt>
        <dd>
          <State state="denied" />
        </dd>
        <dd>
          <Prose text={verdict?.reason ?? ""} />
        </dd>
        <dt>After</dt>
        <dd>
          <State state={after.outcome} />
        </dd>
        <dd>
          <Prose text={after.reason} /> Only this task's policy changes.
        </dd>
      </dl>
      <Warnings warnings={after.warnings} />
    </Stack>
  );
}
