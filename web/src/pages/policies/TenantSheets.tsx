import { Code, ConnectError } from "@connectrpc/connect";
import { RuleService } from "@gen/v1/approval_pb";
import { TenantService } from "@gen/v1/tenant_pb";
import { type ReactElement, type ReactNode, useEffect, useRef, useState } from "react";

import { tenant, useCan, useChange, useRead } from "@/api";
import type { EditorHandle } from "@/editor";
import { Button, FormDialog, Loaded, Notice, Split, Time, toast, useParam } from "@/ui";
import { Diff } from "@/ui/Diff";

import { useCheck } from "./checks";
import { useDraft } from "./drafts";
import { Reference } from "./Reference";
import { Sheet } from "./Sheet";
import { standing, type TenantText } from "./tenantTexts";

/** The tenant's ceiling or its Rego module. */
export function TenantSetting({ text, field }: { text: TenantText; field: "ceiling" | "rego" }): ReactElement {
  const read = useRead(TenantService.method.getTenant, { name: tenant });
  const update = useChange(TenantService.method.updateTenant);
  const mayPut = useCan(TenantService.method.updateTenant);
  const put = (value: string): Promise<unknown> => update.mutateAsync({ name: tenant, settings: { [field]: value } });
  const reread = async (): Promise<string | undefined> => (await read.refetch({ throwOnError: true })).data?.settings?.[field];
  return (
    <Loaded read={read} lines={10}>
      {({ settings }) => <TenantSheet text={text} stored={settings?.[field] ?? ""} put={mayPut ? put : undefined} reread={reread} />}
    </Loaded>
  );
}

export function StandingRules(): ReactElement {
  const read = useRead(RuleService.method.getRules, {});
  const change = useChange(RuleService.method.putRules);
  const mayPut = useCan(RuleService.method.putRules);
  const put = (rules: string): Promise<unknown> => change.mutateAsync({ rules });
  const reread = async (): Promise<string | undefined> => (await read.refetch({ throwOnError: true })).data?.rules;
  return (
    <Loaded read={read} lines={10}>
      {({ rules, updatedAt }) => (
        <TenantSheet text={standing} stored={rules} put={mayPut ? put : undefined} reread={reread} updated={updatedAt && <> Updated <Time at={updatedAt} />.</>} />
      )}
    </Loaded>
  );
}

interface Props {
  text: TenantText;
  stored: string;
  updated?: ReactNode;
  put: ((text: string) => Promise<unknown>) | undefined;
  reread: () => Promise<string | undefined>;
}

function TenantSheet({ text: { kind, name, about, effect, blank, example, keys }, stored, updated, put, reread }: Props): ReactElement {
  const draft = useDraft(kind, stored);
  const check = useCheck(kind, draft.text, { enabled: put !== undefined });
  const [reviewing, setReviewing] = useState(false);
  const [saving, setSaving] = useState(false);
  const line = Number(useParam("line")[0]) || 0;
  const editor = useRef<EditorHandle>(null);
  useEffect(() => {
    if (line > 0) editor.current?.goTo(line);
  }, [line]);

  const save = async (): Promise<void> => {
    // A repeat, after hosts could not be told, finds its own text stored.
    const now = await reread();
    if (now !== draft.base && now !== draft.text) throw new ConnectError("someone has changed it since you began. Cancel, and review their changes", Code.Aborted);
    setSaving(true);
    try {
      await put?.(draft.text);
      await reread();
      draft.saved(draft.text);
      toast(`${name} saved.`);
    } finally {
      setSaving(false);
    }
  };
  return (
    <Split aside={<Reference entries={keys} />}>
      {draft.text.trim() === "" && (
        <Notice tone={kind === "ceiling" ? "warn" : "neutral"} action={put && <Button onClick={() => draft.setText(example)}>Insert an example</Button>}>
          {blank}
        </Notice>
      )}
      <Sheet
        ref={editor}
        title={name}
        label={name}
        description={<>{about}{updated}</>}
        language={kind === "rego" ? "rego" : "yaml"}
        mark={line > 0 && !draft.dirty ? { line, tone: "accent" } : undefined}
        stored={stored}
        draft={draft}
        check={put && check}
        action="Save…"
        saving={saving}
        onSave={put && (() => setReviewing(true))}
      />
      {reviewing && (
        <FormDialog wide title={`Save the ${kind === "rego" ? "Rego module" : name.toLowerCase()}?`} description={effect} action="Save" onSubmit={save} onClose={() => setReviewing(false)}>
          {draft.dirty && <Diff label="Your changes" before={draft.base} after={draft.text} />}
        </FormDialog>
      )}
    </Split>
  );
}
