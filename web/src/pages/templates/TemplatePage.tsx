import { SandboxService } from "@gen/v1/sandbox_pb";
import { type Template, TemplateService } from "@gen/v1/template_pb";
import { Box, Hammer, Layers, Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";
import { useLocation } from "wouter";

import { useCan, useChange, useRead } from "@/api";
import { Badge, Button, Card, CodeBlock, commandLine, Confirm, CopyButton, duration, Facts, LinkButton, Loaded, mebibytes, Notice, Page, Row, Split, Time, toast, Untrusted } from "@/ui";

import { startBuild, useBuild } from "./build";
import { BuildLog } from "./BuildLog";
import { contentsOf } from "./contents";

export function TemplatePage({ name }: { name: string }): ReactElement {
  const read = useRead(TemplateService.method.getTemplate, { name });
  const remove = useChange(TemplateService.method.deleteTemplate);
  const mayBuild = useCan(TemplateService.method.buildTemplate);
  const mayRun = useCan(SandboxService.method.createSandbox);
  const [deleting, setDeleting] = useState(false);
  const [, navigate] = useLocation();
  const template = read.error ? undefined : read.data;
  const confirmDelete = async (): Promise<void> => {
    await remove.mutateAsync({ name });
    toast(`Deleted ${name}.`);
    navigate("/templates");
  };
  const actions = template && (
    <>
      {mayBuild && !template.builtIn && (
        <Button variant="danger" icon={Trash2} onClick={() => setDeleting(true)}>
          Delete
        </Button>
      )}
      {mayBuild && (
        <LinkButton icon={Layers} href={`/templates/_new?${new URLSearchParams({ from: name })}`}>
          Build on it
        </LinkButton>
      )}
      {mayRun && (
        <LinkButton variant="primary" icon={Box} href={`/sandboxes?${new URLSearchParams({ new: "1", template: name })}`}>
          New sandbox
        </LinkButton>
      )}
    </>
  );
  return (
    <Page title={name} parents={[{ href: "/templates", label: "Templates" }]} badges={template?.builtIn && <Badge>Built in</Badge>} description={template?.builtIn && contentsOf(template)} actions={actions}>
      <Loaded read={read}>{(data) => <Details template={data} mayBuild={mayBuild} />}</Loaded>
      {deleting && (
        <Confirm title={`Delete ${name}?`} action="Delete template" typed={name} onConfirm={confirmDelete} onClose={() => setDeleting(false)}>
          New sandboxes that name it will be refused. Live ones go on.
        </Confirm>
      )}
    </Page>
  );
}

function Details({ template, mayBuild }: { template: Template; mayBuild: boolean }): ReactElement {
  const { name, digest, builtIn, architecture, sizeMib, env, user, workdir, start, createdAt } = template;
  const build = useBuild();
  const command = (words: string[] = []) => words.length > 0 && <Untrusted text={commandLine(words)} mono />;
  const prebuild = mayBuild && (
    <Button icon={Hammer} busy={build?.state === "building"} onClick={() => void startBuild({ name })}>
      Build now
    </Button>
  );
  return (
    <Split
      aside={
        <Card title="Use it">
          <CodeBlock copy label="Command" text={`glovebox run \\\n  --template ${name} -- ls`} />
        </Card>
      }
    >
      {builtIn && !digest && (
        <Notice title="No host has built it yet" action={prebuild}>
          Each host builds it when a sandbox first asks for it, which takes about a minute.
        </Notice>
      )}
      {builtIn && build?.name === name && <BuildLog build={build} />}
      <Card title="Details">
        <Facts
          items={[
            [
              "Digest",
              digest && (
                <Row nowrap gap={1}>
                  <span className="mono">{digest}</span>
                  <CopyButton text={digest} label="Copy digest" />
                </Row>
              ),
            ],
            ["Size", sizeMib > 0 && mebibytes(sizeMib)],
            ["Architecture", architecture],
            ["User", <Untrusted text={user || "user"} mono />],
            ["Working folder", <Untrusted text={workdir || "/workspace"} mono />],
            ["Start command", command(start?.command)],
            ["Ready check", command(start?.ready)],
            ["Ready within", start?.readyTimeout && duration(Number(start.readyTimeout.seconds) * 1000)],
            ["Updated", createdAt && <Time at={createdAt} as="date" />],
          ]}
        />
      </Card>
      {env.length > 0 && (
        <Card title="Variables" description="Defaults for every command.">
          <CodeBlock copy label="Variables" text={env.join("\n")} />
        </Card>
      )}
    </Split>
  );
}
