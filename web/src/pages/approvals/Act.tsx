import type { Approval, Execution, HeldRequest, Promotion, RefUpdate, ToolCall } from "@gen/v1/approval_pb";
import { ArtifactService } from "@gen/v1/artifact_pb";
import type { ReactElement, ReactNode } from "react";

import { useRead } from "@/api";
import { Content } from "@/pages/artifacts/Content";
import { Clamp, Exact, Panel } from "@/preview";
import { Badge, bytes, commandLine, count, Facts, Id, Loaded, Notice, plural, State, Untrusted } from "@/ui";

import css from "./Act.module.css";
import { Address } from "./Address";
import { Body } from "./Body";
import { Pairs } from "./Pairs";
import type { Reading } from "./payload";

/** Exactly what would happen, by the approval's kind. */
export function Act({ approval, reading }: { approval: Approval; reading: Reading | undefined }): ReactNode {
  const { request, execution, promotion, call, withheld } = approval;
  const body = reading && <Body id={approval.id} reading={reading} />;
  if (request) return <RequestAct request={request} body={body} />;
  if (call) return <CallAct call={call} body={body} />;
  if (execution) return <ExecutionAct execution={execution} />;
  if (withheld) return null;
  return promotion ? <PromotionAct promotion={promotion} /> : <Quote title="Act" text={approval.summary} />;
}

function Quote({ title, text, height = 240 }: { title: string; text: string; height?: number }): ReactElement {
  return (
    <Panel title={title}>
      <Clamp height={height}>
        <pre className={css.code}>
          <Exact text={text} lines />
        </pre>
      </Clamp>
    </Panel>
  );
}

function RequestAct({ request: { method, url, headers, refs }, body }: { request: HeldRequest; body: ReactNode }): ReactElement {
  return (
    <>
      {refs.length > 0 && (
        <Panel title="Pushes" note={plural(refs.length, "ref")}>
          <Clamp height={240}>
            <ul className={css.refs}>
              {refs.map((update, index) => (
                <Ref key={index} update={update} />
              ))}
            </ul>
          </Clamp>
        </Panel>
      )}
      <Address title="Request" note={!body && "No body"} method={method} url={url} />
      {body}
      {headers.length > 0 && (
        <Panel title="Headers" note={count(headers.length)}>
          <Clamp height={200}>
            <Pairs pairs={headers.map(({ name, value }) => [name, value])} />
          </Clamp>
        </Panel>
      )}
    </>
  );
}

function Ref({ update: { name, oldId, newId } }: { update: RefUpdate }): ReactElement {
  const [created, deleted] = [oldId, newId].map((id) => /^0+$/.test(id));
  return (
    <li>
      <Badge tone={deleted ? "bad" : created ? "good" : "accent"}>{deleted ? "Delete" : created ? "Create" : "Move"}</Badge>
      <div className="mono">
        <Exact text={name} />
        {!created && <div className="muted">from {oldId}</div>}
        {!deleted && <div className="muted">to&nbsp;&nbsp; {newId}</div>}
      </div>
    </li>
  );
}

function CallAct({ call, body }: { call: ToolCall; body: ReactNode }): ReactElement {
  const [, method, url] = /^([A-Z]+) (https?:\/\/\S+)$/.exec(call.effect) ?? [];
  return (
    <>
      {method && url ? <Address title="Effect" method={method} url={url} /> : call.effect && <Quote title="Effect" text={call.effect} />}
      {body}
      <Facts
        items={[
          ["Pack", <Untrusted text={`${call.pack} ${call.version}`} mono />],
          ["Digest", call.digest && <Untrusted text={call.digest} mono />],
          ["Isolation", call.isolation && `${call.isolation}, which an admin chose in place of the manifest's`],
        ]}
      />
    </>
  );
}

function ExecutionAct({ execution }: { execution: Execution }): ReactElement {
  const { runId, command, inputs, envNames, policy } = execution;
  return (
    <>
      {runId ? <Command words={command} /> : <Notice title="Any command">This is a sandbox. Approving it approves whatever the task's key then runs in it.</Notice>}
      <Facts
        items={[
          ["Covers", execution.covers.length > 0 && <Untrusted text={`${execution.covers.join(", ")}, without asking again`} />],
          ["Writes", `At most ${count(execution.maxWrites)}`],
          ["Template", execution.template && <Untrusted text={execution.template} />],
          ["Isolation", execution.isolation],
        ]}
      />
      {policy && <Quote title="Policy" text={policy} />}
      {inputs.length > 0 && (
        <Panel title="Inputs" note={count(inputs.length)}>
          <Clamp height={200}>
            <Pairs pairs={inputs.map(({ name, size, sha256 }) => [name, bytes(size) + (sha256 && `, SHA-256 ${sha256}`)])} />
          </Clamp>
        </Panel>
      )}
      {envNames.length > 0 && <Quote title="Names of variables" text={commandLine(envNames)} height={120} />}
    </>
  );
}

// A script is easier to judge without a shell's quoting.
function Command({ words }: { words: string[] }): ReactElement {
  if (!words.some((word) => /[\n']/.test(word))) return <Quote title="Command" text={commandLine(words)} />;
  return (
    <Panel title="Command" note="A row for each argument">
      <Clamp height={320}>
        <Pairs pairs={words.map((word, index) => [String(index), word])} lines />
      </Clamp>
    </Panel>
  );
}

function PromotionAct({ promotion: { artifactId, path, source, sha256 } }: { promotion: Promotion }): ReactElement {
  const read = useRead(ArtifactService.method.getArtifact, { id: artifactId });
  return (
    <>
      {source === "folder" && <Notice tone="warn">This is a tar archive of all that is in the folder.</Notice>}
      <Loaded read={read}>{(artifact) => <Content artifact={artifact} height={320} />}</Loaded>
      <Facts
        items={[
          ["Path", <span className="mono"><Exact text={path} /></span>],
          ["Artifact", <Id id={artifactId} href={`/artifacts/${artifactId}`} />],
          ["State", read.data && <State state={read.data.state} />],
          ["Published as", read.data?.publishedAs && <Untrusted text={read.data.publishedAs} mono />],
          ["SHA-256", <span className="mono">{sha256}</span>],
        ]}
      />
    </>
  );
}
