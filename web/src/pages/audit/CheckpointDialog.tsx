import { AuditService } from "@gen/v1/audit_pb";
import { useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import type { ReactElement } from "react";

import { call, save, tenant } from "@/api";
import { Button, CodeBlock, Dialog, Loaded, Notice, plural, Stack } from "@/ui";

import { type Checkpoint, openCheckpoint } from "./checkpoint";
import { AuditKeyButton } from "./ProofSummary";

export function CheckpointDialog({ onClose }: { onClose: () => void }): ReactElement {
  const read = useQuery({
    queryKey: ["AuditService", "opened checkpoint"],
    gcTime: 0,
    refetchOnWindowFocus: false,
    queryFn: async ({ signal }) => {
      const [{ note }, { key }] = await Promise.all([call(AuditService.method.getCheckpoint, {}, { signal }), call(AuditService.method.getAuditKey, {}, { signal })]);
      return { note, key, opened: await openCheckpoint(note, key) };
    },
  });
  const { note, opened } = read.data ?? {};
  const footer = (
    <>
      <AuditKeyButton />
      <Button variant="primary" icon={Download} disabled={!note} onClick={() => save(`${tenant}-${opened?.size ?? 0}.checkpoint`, note ?? "")}>
        Download checkpoint
      </Button>
    </>
  );
  return (
    <Dialog wide title="Checkpoint" description="The log's size and root hash, signed just now. Keep it where the operator cannot write, and a later rewrite of history will show." footer={footer} onClose={onClose}>
      <Loaded read={read}>
        {(data) => (
          <>
            <Verdict checkpoint={data.opened} />
            <CodeBlock label="The signed note" copy text={data.note} />
            <Stack gap={1}>
              <h3>Audit key</h3>
              <CodeBlock label="The audit key" copy text={data.key} />
              <p className="muted small">It comes from this instance. Compare it with the one that you kept.</p>
            </Stack>
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function Verdict({ checkpoint }: { checkpoint: Checkpoint | undefined }): ReactElement {
  if (!checkpoint || checkpoint.signature === "invalid" || checkpoint.tenant !== tenant) {
    return <Notice tone="bad" title="Signature failed">This is not a checkpoint of this tenant that the audit key has signed.</Notice>;
  }
  if (checkpoint.signature === "uncheckable") {
    return <Notice tone="warn" title="Signature not checked">That takes a browser with Ed25519, and a page on HTTPS or localhost.</Notice>;
  }
  return <Notice tone="good" title="Signature valid">Your browser checked it against the audit key. It covers {plural(checkpoint.size, "entry", "entries")}.</Notice>;
}
