import { type Run, RunService } from "@gen/v1/run_pb";
import type { TenantSettings } from "@gen/v1/tenant_pb";
import { Play } from "lucide-react";
import { type ReactElement, useState } from "react";

import { isolations, messageOf, useChange } from "@/api";
import { Button, Card, Field, LinkButton, Notice, Prose, Row, Select, Stack, TextArea, Untrusted, useParam } from "@/ui";

import css from "./quickstart.module.css";
import { Outcome } from "./Runs";

/** From the thinnest boundary up. */

const examples = [
  ["Run Python", `python3 -c 'print("Hello from a sandbox:", 6 * 7)'`],
  ["Look around", "id; uname -sr; ls /"],
  ["Try the network", "curl -sS https://api.service.example/v1/items"],
] as const;

const mostShown = 20_000;

interface Props {
  settings: TenantSettings | undefined;
  isolation: string;
  onIsolation: (isolation: string) => void;
}

export function FirstRun({ settings, isolation, onIsolation }: Props): ReactElement {
  const [, setView] = useParam("view");
  const [command, setCommand] = useState<string>(examples[0][1]);
  const create = useChange(RunService.method.createRun);
  const allowed = isolations.filter((each, rank) => each === isolation || rank >= isolations.indexOf(settings?.minIsolation ?? ""));
  const refusal = create.error && messageOf(create.error);
  // The API's refusal of an isolation that no host has names the best one that would do.
  const offered = refusal && /Pass --isolation (process|gvisor|microvm)\b/.exec(refusal)?.[1];

  const run = (within: string): void => {
    // The tenant is about to have a sandbox, after which only the address keeps this page up.
    setView("quickstart");
    onIsolation(within);
    create.mutate({ command: ["sh", "-c", command], isolation: within });
  };

  return (
    <Card title="Run a command" description="In a new sandbox without network, which ends with the command.">
      <Stack>
        <Row>
          <span className="muted small">Examples</span>
          {examples.map(([name, text]) => (
            <Button key={name} size="small" onClick={() => setCommand(text)}>
              {name}
            </Button>
          ))}
        </Row>
        <Field label="Command">
          <TextArea mono rows={2} value={command} onValue={setCommand} />
        </Field>
        <Row justify="space-between">
          <Select
            aria-label="Isolation"
            value={isolation}
            options={[["", `Default isolation (${settings?.defaultIsolation || "gvisor"})`], ...allowed]}
            onValue={onIsolation}
          />
          <Button variant="primary" icon={Play} busy={create.isPending} disabled={command.trim() === ""} onClick={() => run(isolation)}>
            Run in a sandbox
          </Button>
        </Row>
        {refusal && (
          <Notice tone="bad" title="It did not run">
            <Prose text={refusal} />
            {offered && (
              <div className={css.remedy}>
                <Button onClick={() => run(offered)}>Run with {offered} isolation</Button>
              </div>
            )}
          </Notice>
        )}
        <div className={css.terminal} role="log" aria-label="Output" tabIndex={0}>
          {create.data ? <Output run={create.data} /> : <span className={css.faint}>{create.isPending ? "Starting a sandbox…" : "The output will show here."}</span>}
        </div>
        {create.data && <Result run={create.data} />}
      </Stack>
    </Card>
  );
}

function Output({ run: { stdout, stderr, truncated } }: { run: Run }): ReactElement {
  const text = [stdout, stderr].filter(Boolean).map((stream) => stream.trimEnd()).join("\n");
  return (
    <>
      {text ? <Untrusted text={text.slice(0, mostShown)} lines /> : <span className={css.faint}>No output.</span>}
      {(truncated || text.length > mostShown) && <div className={css.faint}>The rest is left out.</div>}
    </>
  );
}

function Result({ run }: { run: Run }): ReactElement {
  const [denial] = run.denials;
  return (
    <>
      {run.message && (
        <Notice tone="warn">
          <Prose text={run.message} />
        </Notice>
      )}
      {denial && (
        <Notice tone="accent" title="That request was denied" action={<LinkButton href="/policies">Policies</LinkButton>}>
          A sandbox reaches only what its task's policy names, and nothing names <Untrusted text={denial.host} mono />.
        </Notice>
      )}
      <Row justify="space-between">
        <Row className="muted small">
          <Outcome run={run} />
          {run.isolation && `${run.isolation} isolation`}
        </Row>
        <LinkButton href={`/tasks/${run.taskId}`}>Open its task</LinkButton>
      </Row>
    </>
  );
}
