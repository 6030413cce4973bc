import type { Pack } from "@gen/tools/v1/pack_pb";
import { Play } from "lucide-react";
import { type FormEvent, type ReactElement, useMemo, useState } from "react";

import { Editor } from "@/editor";
import { Button, Card, Field, Input, Notice, Segmented, Stack, Untrusted } from "@/ui";

import { Argument } from "./Argument";
import { type Draft, faultsOf, formOf, textOf } from "./draft";
import type { Json, Members } from "./json";
import { Outcome } from "./Outcome";
import css from "./packs.module.css";
import { type Property, Schema, stepsOf } from "./schema";
import { amend, begin, type Trial, useTrial } from "./trials";

const views = [
  ["form", "Form"],
  ["json", "JSON"],
] as const;

/** The tool layer's complaints by argument, for as long as the arguments are the ones that it saw. */
function problemsOf({ draft, sent, result }: Trial): Map<string, string> {
  const problems = new Map<string, string>();
  if (result?.error?.code !== "invalid_arguments" || sent !== textOf(draft)) return problems;
  for (const { pointer, expected } of result.error.problems) {
    const [name = "", ...inside] = stepsOf(pointer);
    if (!problems.has(name)) problems.set(name, `Expected ${expected}${inside.length > 0 ? `, at ${pointer}` : ""}.`);
  }
  return problems;
}

export function TryPack({ pack }: { pack: Pack }): ReactElement {
  const trial = useTrial(pack.name);
  const { draft, task, running } = trial;
  const properties = useMemo(() => Schema.of(pack.inputSchemaJson).properties, [pack.inputSchemaJson]);
  // Faults show only once a call or a change of view has met them.
  const [checked, setChecked] = useState(false);
  const setDraft = (next: Draft): void => amend(pack.name, { draft: next });
  const form = useMemo(() => (typeof draft === "string" ? formOf(draft) : draft), [draft]);
  const faults = typeof draft === "string" ? new Map<string, string>() : faultsOf(draft, properties);

  const show = (view: "form" | "json"): void => {
    setChecked(view === "form" && form instanceof Error);
    if (view === "json") setDraft(textOf(draft));
    else if (!(form instanceof Error)) setDraft(form);
  };
  const submit = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const faulty = form instanceof Error || faults.size > 0;
    const element = event.currentTarget;
    setChecked(faulty);
    if (faulty) requestAnimationFrame(() => element.querySelector<HTMLElement>("[aria-invalid=true]")?.focus());
    else begin(pack.name, textOf(draft), task.trim());
  };
  const footer = (
    <Button type="submit" variant="primary" icon={Play} busy={Boolean(running)}>
      Call pack
    </Button>
  );
  return (
    <div className={css.bench}>
      <form onSubmit={submit} onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit()} aria-label="Arguments">
        <Card title="Arguments" footer={footer} actions={<Segmented label="Arguments view" value={typeof draft === "string" ? "json" : "form"} options={views} onValue={show} />}>
          <Stack>
            {typeof draft === "string" ? (
              <Editor label="Arguments as JSON" value={draft} onValue={setDraft} minLines={10} />
            ) : (
              <Fields properties={properties} form={draft} faults={checked ? faults : problemsOf(trial)} onForm={setDraft} />
            )}
            {checked && form instanceof Error && (
              <Notice tone="bad" title="Mend the JSON first">
                <Untrusted text={form.message} lines />
              </Notice>
            )}
            <details className={css.options}>
              <summary>Task: {task.trim() || "your key's standing one"}</summary>
              <Field label="Task" optional hint="A task's id, or a name for one of your own.">
                <Input mono maxLength={200} value={task} onValue={(typed) => amend(pack.name, { task: typed })} />
              </Field>
            </details>
          </Stack>
        </Card>
      </form>
      <Outcome pack={pack} trial={trial} />
    </div>
  );
}

function Fields({ properties, form, faults, onForm }: { properties: Property[]; form: Members; faults: Map<string, string>; onForm: (form: Members) => void }): ReactElement {
  const known = new Set(properties.map(({ name }) => name));
  const others = [...form.keys()].filter((name) => !known.has(name)).map((name) => ({ name, schema: Schema.of("{}"), required: false }));
  const set = (name: string, value: Json | undefined): void => {
    const next = new Map(form);
    if (value === undefined) next.delete(name);
    else next.set(name, value);
    onForm(next);
  };
  const all = [...properties, ...others];
  return (
    <>
      {all.map((property) => (
        <Argument key={property.name} property={property} value={form.get(property.name)} fault={faults.get(property.name)} onValue={(value) => set(property.name, value)} />
      ))}
      {all.length === 0 && <p className="muted small">Its schema names no arguments. Any others go in the JSON.</p>}
    </>
  );
}
