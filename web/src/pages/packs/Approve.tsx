import { type Pack, PackService } from "@gen/tools/v1/pack_pb";
import { type ReactElement, useState } from "react";

import { isolations, useChange } from "@/api";
import { Checkbox, Field, FormDialog, Input, namesIn, Select, toast, Untrusted } from "@/ui";

import { KeyChoice } from "./KeyChoice";
import { hostsOfTarget, shortDigest } from "./words";

const isolationOptions = [["", "As the pack asks"], ...isolations] as const;

const texts = [
  { term: "hosts", label: "Hosts", example: "api.tickets.example", hint: "Hosts that it may reach: names or *.suffix, with commas between them." },
  { term: "secrets", label: "Credentials", example: "tickets", hint: "The connector secrets that it may send, each to its own hosts." },
  { term: "token_scope", label: "Token scope", example: "repo:write", hint: "The scope of the secret that egress adds to its sandbox's requests." },
  { term: "accepts", label: "Accepted labels", example: "pii", hint: "A task with any other label can no longer reach its hosts through it." },
] as const;

/** Approves exactly this version. The API replaces all terms, so the form starts from the earlier ones. */
export function Approve({ pack, onClose }: { pack: Pack; onClose: () => void }): ReactElement {
  const earlier = pack.approval?.terms;
  const [keyIds, setKeyIds] = useState(earlier?.keyIds ?? []);
  const [limited, setLimited] = useState(keyIds.length > 0);
  const [typed, setTyped] = useState({
    isolation: earlier?.isolation ?? "",
    hosts: earlier?.hosts.join(", ") ?? "",
    secrets: earlier?.secrets.join(", ") ?? "",
    token_scope: earlier?.tokenScope ?? "",
    accepts: earlier?.accepts.join(", ") ?? "",
  });
  const approve = useChange(PackService.method.approvePack);
  const again = pack.state === "approved";
  const submit = async (): Promise<void> => {
    const taken = (term: keyof typeof typed): string => (pack.takes.includes(term) ? typed[term].trim() : "");
    const terms = {
      keyIds: limited ? keyIds : [],
      isolation: taken("isolation"),
      hosts: namesIn(taken("hosts")),
      secrets: namesIn(taken("secrets")),
      tokenScope: taken("token_scope"),
      accepts: namesIn(taken("accepts")),
    };
    await approve.mutateAsync({ name: pack.name, digest: pack.digest, terms });
    toast(again ? "Saved the terms." : `Approved ${pack.name}.`);
  };
  return (
    <FormDialog
      title={again ? `Terms of ${pack.name}` : `Approve ${pack.name}`}
      description={<>This pins version <Untrusted text={pack.version} />, digest <span className="mono">{shortDigest(pack.digest)}</span>. Any change to its files needs a new approval.</>}
      action={again ? "Save terms" : "Approve pack"}
      disabled={limited && keyIds.length === 0}
      onSubmit={submit}
      onClose={onClose}
    >
      <Checkbox label="Only for some keys" hint="Otherwise every agent, runner and admin of the tenant can call it." checked={limited} onValue={setLimited} />
      {limited && <KeyChoice value={keyIds} onValue={setKeyIds} />}
      {pack.takes.includes("isolation") && (
        <Field label="Isolation" hint="Replaces the pack's isolation and trust, also with a weaker one, down to the tenant's floor.">
          <Select options={isolationOptions} value={typed.isolation} onValue={(isolation) => setTyped({ ...typed, isolation })} />
        </Field>
      )}
      {texts
        .filter(({ term }) => pack.takes.includes(term))
        .map(({ term, label, example, hint }) => (
          <Field key={term} label={label} hint={term === "hosts" && pack.conduct?.targetArgument ? hostsOfTarget : hint} optional={term !== "hosts" || pack.kind !== "http"}>
            <Input mono placeholder={example} value={typed[term]} onValue={(text) => setTyped({ ...typed, [term]: text })} />
          </Field>
        ))}
    </FormDialog>
  );
}
