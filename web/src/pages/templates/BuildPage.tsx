import { PolicyService } from "@gen/v1/policy_pb";
import { TemplateService } from "@gen/v1/template_pb";
import { Hammer, Paperclip, X } from "lucide-react";
import { type FormEvent, type ReactElement, useRef, useState } from "react";

import { isolations, messageOf, useList } from "@/api";
import { Editor, type Fault } from "@/editor";
import { Button, bytes, Card, Checkbox, Field, Grid, Input, Page, Row, Segmented, Select, Split, Stack, TextArea, Untrusted, useParam } from "@/ui";

import { startBuild, useBuild } from "./build";
import { blank, type Form, installers, requestOf, stepsOf, strayArgument } from "./buildForm";
import { BuildLog } from "./BuildLog";

// What was typed, and what was last built, outlast a visit to another page.
let kept = blank;
let built = blank;

const sources = [["steps", "Steps"], ["dockerfile", "Dockerfile"]] as const;
const isolationOptions = [["", "The tenant's default"], ...isolations] as const;

/** The line that a build's failure names, while the text is still the one that was built. */
function faultsOf(error: unknown, form: Form): Fault[] {
  if (!error || form.source !== built.source || form[form.source] !== built[form.source]) return [];
  const message = messageOf(error);
  const number = Number((form.source === "steps" ? /\bstep (\d+)/i : /\bline (\d+)/i).exec(message)?.[1]);
  const line = form.source === "steps" ? stepsOf(form.steps)[number - 1]?.line : number;
  return line ? [{ line, message: "The build failed here." }] : [];
}

export function BuildPage(): ReactElement {
  const [from] = useParam("from");
  const [form, setForm] = useState(() => (from ? { ...kept, from } : kept));
  const change = (part: Partial<Form>): void => setForm((kept = { ...form, ...part }));
  const bound = (key: Exclude<keyof Form, "source" | "noCache" | "context">) => ({ value: form[key], onValue: (text: string) => change({ [key]: text }) });
  const templates = useList(TemplateService.method.listTemplates, {}).data ?? [];
  const policies = useList(PolicyService.method.listPolicies, { pageSize: 1000 }, { on: ["policy"] }).data ?? [];
  const build = useBuild();
  const file = useRef<HTMLInputElement>(null);

  const existing = templates.find(({ name }) => name === form.name);
  const stray = strayArgument(form.args);
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    if (stray || existing?.builtIn) return;
    built = form;
    void startBuild(requestOf(form), form.context);
    scrollTo({ top: 0 });
  };
  const networks = [
    ["", "None"] as const,
    ...Object.entries(installers).map(([key, presets]) => [key, `Downloads for ${presets}`] as const),
    ...policies.map(({ name }) => [`@${name}`, `Policy ${name}`] as const),
  ];
  const settings = (
    <>
      <Card title="Template">
        <Stack gap={3}>
          <Field
            label="Name"
            error={existing?.builtIn && "That name is built in. Choose another."}
            hint={existing ? "This name exists, and will move to the result." : "Lower-case letters, digits, dots, hyphens and underscores."}
          >
            <Input mono required pattern="[a-z0-9][a-z0-9._\-]*" placeholder="reports" {...bound("name")} />
          </Field>
          {form.source === "steps" && (
            <Field label="Start from">
              <Select options={[...new Set([form.from, ...templates.map(({ name }) => name), "scratch"])]} {...bound("from")} />
            </Field>
          )}
          <Field label="Network" hint="For the build alone.">
            <Select options={networks} {...bound("network")} />
          </Field>
          <Checkbox label="Run every step" hint="Even those whose result is cached." checked={form.noCache} onValue={(noCache) => change({ noCache })} />
          <Button type="submit" variant="primary" icon={Hammer} busy={build?.state === "building"}>
            Build template
          </Button>
        </Stack>
      </Card>
      <Card title="The build's sandbox">
        <Stack gap={3}>
          <Field label="Isolation">
            <Select options={isolationOptions} {...bound("isolation")} />
          </Field>
          <Grid min={84} gap={2}>
            <Field label="Memory, MiB">
              <Input type="number" min={16} max={2 ** 31} placeholder="1024" {...bound("memoryMib")} />
            </Field>
            <Field label="Disk, MiB">
              <Input type="number" min={16} max={2 ** 31} placeholder="4096" {...bound("diskMib")} />
            </Field>
            <Field label="Minutes">
              <Input type="number" min={1} max={10_000} placeholder="30" {...bound("minutes")} />
            </Field>
          </Grid>
        </Stack>
      </Card>
    </>
  );
  const context = (
    <Row nowrap>
      <span className="muted small">{form.context ? <Untrusted text={`${form.context.name} · ${bytes(form.context.size)}`} /> : "COPY and ADD read a tar archive."}</span>
      <input ref={file} type="file" hidden accept=".tar,.tgz,.gz,.zst,.bz2" onChange={({ target }) => change({ context: target.files?.[0] })} onClick={({ currentTarget }) => (currentTarget.value = "")} />
      <Button size="small" icon={form.context ? X : Paperclip} onClick={() => (form.context ? change({ context: undefined }) : file.current?.click())}>
        {form.context ? "Remove context" : "Attach context"}
      </Button>
    </Row>
  );
  return (
    <Page title="Build a template" parents={[{ href: "/templates", label: "Templates" }]} description="The steps run in a sandbox of this tenant. Closing this tab ends the build.">
      <form onSubmit={submit}>
        <Split aside={settings}>
          {build && <BuildLog build={build} />}
          <Card
            flush
            title="Instructions"
            description={form.source === "steps" ? "One on each line, such as RUN, ENV or WORKDIR." : "One stage. FROM names a template, or scratch."}
            actions={<Segmented label="Written as" options={sources} value={form.source} onValue={(source) => change({ source })} />}
            footer={context}
          >
            <Editor
              key={form.source}
              flush
              language="dockerfile"
              label={form.source === "steps" ? "Steps" : "Dockerfile"}
              placeholder="RUN pip install rich"
              minLines={build ? 6 : 11}
              faults={faultsOf(build?.error, form)}
              {...bound(form.source)}
            />
          </Card>
          <Card title="Options">
            <Stack gap={3}>
              <Grid min={260} gap={3}>
                <Field label="Start command" optional hint="Runs in each sandbox before that is handed out.">
                  <Input mono placeholder="python3 -m http.server 8000" {...bound("start")} />
                </Field>
                <Field label="Ready check" optional hint="Repeated until it exits with 0.">
                  <Input mono placeholder="curl -fs localhost:8000" {...bound("ready")} />
                </Field>
              </Grid>
              <Field label="Build arguments" optional hint="Values for ARG: NAME=value on each line." error={stray && `Write NAME=value, not ${stray.slice(0, 40)}.`}>
                <TextArea mono rows={2} {...bound("args")} />
              </Field>
            </Stack>
          </Card>
        </Split>
      </form>
    </Page>
  );
}
