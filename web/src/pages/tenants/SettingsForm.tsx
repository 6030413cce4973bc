import { Code } from "@connectrpc/connect";
import { type Tenant, TenantService } from "@gen/v1/tenant_pb";
import { UsageService } from "@gen/v1/usage_pb";
import { Lock } from "lucide-react";
import { type ReactElement, useState } from "react";

import { call, codeOf, messageOf, refreshService, useIdentity, useRead } from "@/api";
import { Editor, faultsIn } from "@/editor";
import { Badge, Button, Card, Checkbox, Field, Input, Notice, plural, Refusal, Row, Select, Stack, toast } from "@/ui";

import { blamed, changesOf, type Draft, type Name, names, problemOf, settingOf, textOf } from "./settings";
import css from "./tenants.module.css";
import { useDraft } from "./useDraft";

const sections: { title: string; description?: string; names: Name[] }[] = [
  { title: "Quotas", names: ["maxSandboxes", "requestsPerSecond", "budget"] },
  { title: "Isolation", names: ["minIsolation", "defaultIsolation"] },
  { title: "Largest sandbox", description: "Live sandboxes keep their size.", names: ["maxCpus", "maxMemoryMib", "maxDiskMib", "maxProcesses", "maxTtl"] },
  { title: "Approvals", names: ["keyWritesPerHour", "twoPerson"] },
  { title: "Ceiling", names: ["ceiling"] },
  { title: "Rego module", names: ["rego"] },
  { title: "Redaction patterns", names: ["redactPatterns"] },
];

interface ControlProps {
  name: Name;
  value: string;
  error: string | undefined;
  currency: string | undefined;
  /** Without it the setting is read-only. */
  onValue: ((value: string) => void) | undefined;
}

function Control({ name, value, error, currency, onValue }: ControlProps): ReactElement {
  const setting = settingOf[name];
  const { label, hint } = setting;
  switch (setting.kind) {
    case "text": {
      const placed = faultsIn(error ?? "");
      const faults = error && placed.length === 0 ? [{ line: 0, message: error }] : placed;
      return <Editor flush label={label} language={setting.language} placeholder={setting.placeholder} minLines={name === "ceiling" ? 8 : 3} value={value} onValue={onValue} faults={faults} />;
    }
    case "flag":
      return (
        <div className={css.flag}>
          <Checkbox label={label} hint={onValue ? hint : `${hint} An operator sets this.`} checked={value === "true"} disabled={!onValue} onValue={(on) => onValue?.(String(on))} />
        </div>
      );
    case "choice":
      return (
        <Field label={label} hint={hint} error={error}>
          <Select options={setting.options} value={value} disabled={!onValue} onValue={onValue} />
        </Field>
      );
    default: {
      const money = setting.kind === "money";
      return (
        <Field label={money && currency ? `${label}, ${currency}` : label} hint={hint} error={error}>
          <Input inputMode={setting.kind === "duration" ? "text" : "decimal"} placeholder={money ? "No limit" : undefined} value={value} readOnly={!onValue} onValue={onValue} />
        </Field>
      );
    }
  }
}

/** Every setting of a tenant. Those that the caller may not change are read-only, and come last. */
export function SettingsForm({ tenant }: { tenant: Tenant }): ReactElement {
  const { operator } = useIdentity();
  const currency = useRead(UsageService.method.getPriceBook, {}).data?.currency;
  const [draft, edit] = useDraft(tenant);
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<{ error: unknown; sent: Draft }>();

  const refusal = failure && blamed(messageOf(failure.error));
  const typoOf = (name: Name): string | undefined => (draft[name] === undefined ? undefined : problemOf(settingOf[name], draft[name]));
  const errorOf = (name: Name): string | undefined => typoOf(name) ?? (refusal?.name === name && failure?.sent[name] === draft[name] ? refusal.reason : undefined);
  const mayChange = (name: Name): boolean => operator || Boolean(settingOf[name].own);
  const [changed, typos] = [Object.keys(draft).length, names.filter(typoOf)];
  // After `unavailable` a change may be stored and not yet bind the hosts, and must be sent again.
  const unconfirmed = failure && codeOf(failure.error) === Code.Unavailable ? failure.sent : undefined;

  const save = async (): Promise<void> => {
    const sent = { ...Object.fromEntries(Object.keys(unconfirmed ?? {}).map((name) => [name, textOf(tenant.settings, name as Name)])), ...draft };
    if (busy || typos.length > 0 || Object.keys(sent).length === 0) return;
    setBusy(true);
    try {
      await call(TenantService.method.updateTenant, { name: tenant.name, settings: changesOf(sent) });
      await refreshService(TenantService.name);
      edit((typed) => Object.fromEntries(Object.entries(typed).filter(([name, text]) => text !== sent[name as Name])));
      setFailure(undefined);
      toast("The settings are saved.");
    } catch (error) {
      setFailure({ error, sent });
    }
    setBusy(false);
  };
  const discard = (): void => {
    edit(() => ({}));
    setFailure(undefined);
  };

  const open = sections.filter((section) => section.names.some(mayChange));
  const wrong = names.filter(errorOf).map((name) => settingOf[name].label);
  return (
    <form
      aria-label="Settings"
      onSubmit={(event) => {
        event.preventDefault();
        void save();
      }}
    >
      <Stack>
        {[...open, ...sections.filter((section) => !open.includes(section))].map((section) => {
          const text = section.names.map((name) => settingOf[name]).find((setting) => setting.kind === "text");
          const locked = !open.includes(section) && <Badge icon={Lock}>Set by an operator</Badge>;
          return (
            <Card key={section.title} title={section.title} description={text?.hint ?? section.description} actions={locked} flush={text !== undefined}>
              <div className={text ? undefined : css.fields}>
                {section.names.map((name) => (
                  <Control
                    key={name}
                    name={name}
                    value={draft[name] ?? textOf(tenant.settings, name)}
                    error={errorOf(name)}
                    currency={currency}
                    onValue={mayChange(name) ? (value) => edit((typed) => ({ ...typed, [name]: value })) : undefined}
                  />
                ))}
              </div>
            </Card>
          );
        })}
        {(changed > 0 || unconfirmed) && (
          <div className={css.saveBar}>
            {!refusal && <Refusal error={failure?.error} />}
            {draft.budget?.trim() && Number(draft.budget) === 0 && <Notice tone="warn">A budget of 0 kills the tenant's sandboxes at once.</Notice>}
            <Row justify="space-between">
              <span role="status" className={css.verdict} data-tone={wrong.length > 0 ? "bad" : "neutral"}>
                {wrong.length > 0 ? `Not saved. Check: ${wrong.join(", ")}` : changed > 0 ? plural(changed, "unsaved change") : "Not confirmed"}
              </span>
              <Row>
                <Button onClick={discard}>Discard</Button>
                <Button type="submit" variant="primary" busy={busy} disabled={typos.length > 0}>
                  Save
                </Button>
              </Row>
            </Row>
          </div>
        )}
      </Stack>
    </form>
  );
}
