import { ListFilter, X } from "lucide-react";
import { type ReactElement, useRef, useState } from "react";

import { Button, count, Field, FormDialog, Grid, Input, SearchInput, Select, shortId, Untrusted, useKeys, useParam, useSetParams } from "@/ui";

import { dateOf, type Filter, isType, longestSearch } from "./filter";
import { countOf, kinds } from "./kinds";
import css from "./Timeline.module.css";
import type { Counts } from "./useCounts";

interface Props {
  filter: Filter;
  /** A task's. Kinds of which it has no entry are not offered. */
  counts: Counts | undefined;
  ofTenant: boolean;
  keyNames: ReadonlyMap<string, string>;
}

const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function Filters({ filter, counts, ofTenant, keyNames }: Props): ReactElement {
  const [search, setSearch] = useParam("q");
  const [type] = useParam("type");
  const [key] = useParam("key");
  const since = dateOf(useParam("since")[0]);
  const until = dateOf(useParam("until")[0]);
  const setParams = useSetParams();
  const [editing, setEditing] = useState(false);
  const input = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => input.current?.focus() });

  const chosen = filter.kinds.map(({ id }) => id);
  const toggle = (id: string): void => setParams({ type: undefined, kind: (chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]).join(",") || undefined });
  const further = Object.entries({
    type: type && `Type ${type}`,
    key: key && `By ${keyNames.get(key) ?? shortId(key)}`,
    since: since && `From ${moment.format(since)}`,
    until: until && `Before ${moment.format(until)}`,
  });
  const all = chosen.length === 0 && !type;
  return (
    <div className={css.filters}>
      <div className={css.searching}>
        <SearchInput ref={input} label={ofTenant ? "Search the log" : "Search this task"} className={css.search} maxLength={longestSearch} value={search} onValue={setSearch} />
        <Button icon={ListFilter} onClick={() => setEditing(true)}>
          Filter
        </Button>
        {further.map(
          ([name, words]) =>
            words && (
              <Button key={name} size="small" className={css.applied} aria-label={`Remove the filter: ${words}`} onClick={() => setParams({ [name]: undefined })}>
                <Untrusted text={words} cut />
                <X />
              </Button>
            ),
        )}
      </div>
      <div role="group" aria-label="Kinds of entry" className={css.kinds}>
        <Button size="small" variant={all ? "default" : "quiet"} aria-pressed={all} onClick={() => setParams({ kind: undefined, type: undefined })}>
          All activity
        </Button>
        {kinds
          .map((kind) => ({ ...kind, things: counts ? countOf(kind, counts.byType) : 0 }))
          .filter(({ id, things }) => ofTenant || things > 0 || chosen.includes(id))
          .map(({ id, label, icon, things }) => (
            <Button key={id} size="small" variant={chosen.includes(id) ? "default" : "quiet"} icon={icon} aria-pressed={chosen.includes(id)} onClick={() => toggle(id)}>
              {label} {counts && <span className="muted numeric">{count(things)}</span>}
            </Button>
          ))}
      </div>
      {editing && <FilterDialog first={{ type, key, since: localText(since), until: localText(until) }} keyNames={keyNames} onClose={() => setEditing(false)} />}
    </div>
  );
}

/** A date as a field of the type `datetime-local` has it. */
function localText(date: Date | undefined): string {
  return date ? new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "";
}

type Draft = Record<"type" | "key" | "since" | "until", string>;

function FilterDialog({ first, keyNames, onClose }: { first: Draft; keyNames: Props["keyNames"]; onClose: () => void }): ReactElement {
  const [draft, setDraft] = useState(first);
  const setParams = useSetParams();
  const field = (name: keyof Draft) => ({ value: draft[name], onValue: (value: string) => setDraft({ ...draft, [name]: value.trim() }) });
  const apply = async (): Promise<void> => {
    const type = draft.type && !draft.type.includes(".") ? `${draft.type}.*` : draft.type;
    const [since, until] = [draft.since, draft.until].map(dateOf);
    if (type && !isType(type)) throw new Error("a type is like egress.denied, and a family like egress");
    if (draft.key && !/^key_[0-9a-z]{26}$/.test(draft.key)) throw new Error("a key's id is key_ and 26 letters or digits; it is not the key itself");
    if ((draft.since && !since) || (draft.until && !until)) throw new Error("a time must lie between the years 1970 and 9000");
    if (since && until && since >= until) throw new Error("the end is not after the start");
    setParams({ type: type || undefined, key: draft.key || undefined, since: since?.toISOString(), until: until?.toISOString(), ...(type && { kind: undefined }) });
  };
  // Only admins know more keys than their own.
  const choosable = keyNames.size > 1 && (!first.key || keyNames.has(first.key));
  return (
    <FormDialog title="Filter entries" action="Apply" onSubmit={apply} onClose={onClose}>
      <Field label="Type" hint="One type, such as egress.denied, or a family, such as secret.">
        <Input mono {...field("type")} />
      </Field>
      <Field label="Caused by the key">
        {choosable ? (
          <Select options={[["", "Any key"], ...[...keyNames].map(([id, name]) => [id, `${name} (${shortId(id)})`] as const)]} {...field("key")} />
        ) : (
          <Input mono placeholder="key_…" {...field("key")} />
        )}
      </Field>
      <Grid min={190}>
        <Field label="From">
          <Input type="datetime-local" {...field("since")} />
        </Field>
        <Field label="Before">
          <Input type="datetime-local" {...field("until")} />
        </Field>
      </Grid>
    </FormDialog>
  );
}
