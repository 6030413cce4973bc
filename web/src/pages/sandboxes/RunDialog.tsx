import { type Denial, type Run, RunService } from "@gen/v1/run_pb";
import { Download, EyeOff, Lock } from "lucide-react";
import { lazy, type ReactElement, type ReactNode, Suspense, useState } from "react";
import { Link } from "wouter";

import { messageOf, save, useRead } from "@/api";
import { Button, Checkbox, CodeBlock, commandLine, Dialog, Id, LinkButton, Loaded, Notice, Row, Stack, Time, Untrusted } from "@/ui";

import type { Access } from "./access";
import { RunEnding } from "./Badges";
import css from "./Sandboxes.module.css";

const AllowDenied = lazy(async () => ({ default: (await import("../policies/AllowDenied")).AllowDenied }));

const shownCharacters = 100_000;
// A terminal's control sequences and commands, and the carriage return that it puts before a line feed.
// eslint-disable-next-line no-control-regex
const terminalCodes = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,256}(?:\x07|\x1b\\)|\r(?=\n)/g;

export function RunDialog({ id, access, onClose }: { id: string; access: Access; onClose: () => void }): ReactElement {
  // A finished run does not change, and its output can be megabytes.
  const [over, setOver] = useState(false);
  const read = useRead(RunService.method.getRun, { id }, over ? { on: ["task"] } : {});
  if (over !== Boolean(read.data?.finishedAt)) setOver(!over);
  const footer = read.data && <LinkButton href={`/tasks/${read.data.taskId}?run=${read.data.id}`}>Show in the trajectory</LinkButton>;
  return (
    <Dialog wide title="Run" footer={footer} onClose={onClose}>
      <Loaded read={read}>{(run) => <Result run={run} access={access} />}</Loaded>
    </Dialog>
  );
}

function Result({ run, access }: { run: Run; access: Access }): ReactElement {
  return (
    <>
      <Row gap={3} className="small">
        <RunEnding run={run} />
        <span className="muted"><Time at={run.createdAt} as="date" /></span>
        <span className="muted"><Id id={run.id} copy /></span>
        {run.approvalId && <Link href={`/approvals/${run.approvalId}`}>Its approval</Link>}
      </Row>
      <CodeBlock label="Command" text={commandLine(run.command).slice(0, shownCharacters)} maxHeight={140} copy />
      {run.message && access.acts && <Notice tone={run.exitCode === 0 ? "neutral" : "warn"}><Untrusted text={messageOf(run.message)} /></Notice>}
      <Output run={run} access={access} />
      {run.denials.length > 0 && (
        <Stack gap={2}>
          <h3>Denied requests</h3>
          <ul className={css.denials}>
            {run.denials.map((denial, index) => <Denied key={index} run={run} denial={denial} />)}
          </ul>
        </Stack>
      )}
      {run.artifacts.length > 0 && (
        <Stack gap={1} className="small">
          <h3>Artifacts</h3>
          {run.artifacts.map(({ id, path }) => (
            <Row key={id} nowrap>
              <span className="nowrap"><Id id={id} href={`/artifacts/${id}`} /></span>
              <Untrusted text={path} cut />
            </Row>
          ))}
        </Stack>
      )}
    </>
  );
}

function Output({ run, access }: { run: Run; access: Access }): ReactElement {
  if (!access.acts) return <Notice icon={Lock}>A run's output and denials are shown only to its task's key and to admins.</Notice>;
  if (run.withheld) return <Notice icon={EyeOff} title="The output is withheld">You are not cleared for the task's labels, so it is staged as an artifact instead.</Notice>;
  // A second reader would let the sandbox drop output that the run's own caller has yet to read.
  if (!run.finishedAt) return <Notice>Its output shows here once it has finished.</Notice>;
  if (!run.stdout && !run.stderr) return <p className="muted small">There is no output.</p>;
  return (
    <>
      <Stream label="Output" file={`${run.id}.stdout`} text={run.stdout} raw={run.stdoutRaw} />
      <Stream label="Errors" file={`${run.id}.stderr`} text={run.stderr} raw={run.stderrRaw} />
      {run.truncated && <p className="muted small">The command wrote more than was kept.</p>}
    </>
  );
}

function Stream({ label, file, text, raw }: { label: string; file: string; text: string; raw: Uint8Array | undefined }): ReactNode {
  const [exact, setExact] = useState(false);
  if (!text) return null;
  const end = text.slice(-shownCharacters);
  const plain = end.replace(terminalCodes, "");
  return (
    <Stack gap={2}>
      <Row gap={3}>
        <h3 className={css.spread}>{label}</h3>
        {plain !== end && <Checkbox label="Show terminal codes" checked={exact} onValue={setExact} />}
        <Button variant="quiet" size="small" icon={Download} label={`Download: ${label}`} onClick={() => save(file, raw ? new Uint8Array(raw) : text)} />
      </Row>
      {end.length < text.length && <p className="muted small">This is its end. Download it for the rest.</p>}
      <CodeBlock label={label} text={exact ? end : plain} maxHeight={320} />
    </Stack>
  );
}

function Denied({ run: { taskId, sandboxId }, denial: { method, host, port, path, reason, rule } }: { run: Run; denial: Denial }): ReactElement {
  const [allowing, setAllowing] = useState(false);
  return (
    <li>
      <Stack gap={0} className={css.spread}>
        <Untrusted text={`${method} ${host}${port ? `:${port}` : ""}${path}`.trim()} mono />
        <span className="muted"><Untrusted text={messageOf(reason)} /></span>
      </Stack>
      {rule && <Button size="small" onClick={() => setAllowing(true)}>What would allow it</Button>}
      {allowing && (
        <Suspense>
          <AllowDenied {...{ taskId, sandboxId, host, port, method, path }} protocol={protocolOf(method, rule)} onClose={() => setAllowing(false)} />
        </Suspense>
      )}
    </li>
  );
}

/** Only its rule says in which protocol something was denied. */
function protocolOf(method: string, rule: string): string {
  return (!method && /\b(?:protocol|tls): (tcp|passthrough)\b/.exec(rule)?.[1]) || (rule.includes("tls: optional") ? "http" : "https");
}
