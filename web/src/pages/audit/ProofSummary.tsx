import { AuditService, type Entry } from "@gen/v1/audit_pb";
import { Download } from "lucide-react";
import { type ReactElement, useState } from "react";

import { call, save } from "@/api";
import { Button, CodeBlock, Dialog, plural, Stack, toastError } from "@/ui";

import { proofLooks } from "./ProofMark";
import css from "./Timeline.module.css";
import type { Proofs } from "./useProofs";

export function AuditKeyButton({ size }: { size?: "small" }): ReactElement {
  const download = async (): Promise<void> => save("audit.key", `${(await call(AuditService.method.getAuditKey, {})).key}\n`);
  return (
    <Button size={size} icon={Download} onClick={() => void download().catch(toastError)}>
      Audit key
    </Button>
  );
}

function summarise(shown: Entry[], proofs: Proofs): [status: keyof typeof proofLooks, words: string] {
  const failed = [...proofs.values()].filter((proof) => proof.status === "failed").length;
  if (failed > 0) return ["failed", `The proof of ${plural(failed, "entry", "entries")} failed`];
  const statuses = shown.map((entry) => proofs.get(entry.number)?.status);
  if (statuses.includes("unchecked")) return ["unchecked", "Proofs could not be checked"];
  if (statuses.includes("unsigned")) return ["unsigned", "Proofs hold, but this browser cannot check the signature"];
  if (statuses.length === 0) return ["checking", "No entries to check"];
  if (statuses.includes(undefined)) return ["checking", "Checking the entries on screen"];
  const verified = statuses.filter((status) => status === "verified").length;
  const dropped = statuses.length - verified;
  if (verified === 0) return ["dropped", "Retention has dropped what could be checked"];
  return ["verified", `${plural(verified, "entry", "entries")} on screen verified${dropped > 0 ? `, ${dropped} dropped` : ""}`];
}

/** What the proofs of the entries on the screen come to. */
export function ProofSummary({ shown, proofs, onSelect }: { shown: Entry[]; proofs: Proofs; onSelect: (number: bigint) => void }): ReactElement {
  const [explaining, setExplaining] = useState(false);
  const [status, words] = summarise(shown, proofs);
  const { tone, icon: Icon } = proofLooks[status];
  const [firstFailed] = [...proofs].find(([, proof]) => proof.status === "failed") ?? [];
  return (
    <div className={css.summary} data-tone={tone}>
      <Icon />
      <span className={css.verdict} role={status === "failed" ? "alert" : undefined}>
        {words}
      </span>
      {firstFailed !== undefined && (
        <Button size="small" onClick={() => onSelect(firstFailed)}>
          Show
        </Button>
      )}
      <Button size="small" variant="quiet" onClick={() => setExplaining(true)}>
        What this proves
      </Button>
      {explaining && <Explanation onClose={() => setExplaining(false)} />}
    </div>
  );
}

function Explanation({ onClose }: { onClose: () => void }): ReactElement {
  return (
    <Dialog title="What a proof shows" onClose={onClose} footer={<AuditKeyButton />}>
      <p>
        For each entry on screen, your browser hashes its bytes, follows its proof to the root of a checkpoint, and checks the checkpoint's signature. A verified entry is
        shown from those bytes, so it is what the ledger signs for now.
      </p>
      <Stack gap={1}>
        <h3>It does not show</h3>
        <ul className={css.points}>
          <li>That an entry is true. The log has what the API, the gate and the hosts reported.</li>
          <li>That no entry is missing from this list. Only an export shows all that the log has.</li>
          <li>That the log was never rewritten. The ledger signs the hashes in its database, and whoever owns that can replace them all.</li>
          <li>That the operator is honest. This page and the key come from the instance that is being checked.</li>
        </ul>
      </Stack>
      <Stack gap={2}>
        <p>To expose a rewrite, keep the key and a checkpoint elsewhere, and check later exports against them.</p>
        <CodeBlock label="The command that verifies an export" copy text={"glovebox audit verify audit.jsonl \\\n  --key audit.key --since kept.checkpoint"} />
      </Stack>
    </Dialog>
  );
}
