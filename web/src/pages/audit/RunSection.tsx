import { toJsonString } from "@bufbuild/protobuf";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import { AuditService, ReceiptSchema } from "@gen/v1/audit_pb";
import { RunService } from "@gen/v1/run_pb";
import { useMutation } from "@tanstack/react-query";
import { Download, EyeOff } from "lucide-react";
import type { ReactElement } from "react";

import { call, save, useRead } from "@/api";
import { Button, CodeBlock, commandLine, duration, Facts, Loaded, Notice, Refusal, Row, Stack, State, Untrusted } from "@/ui";

import { AuditKeyButton } from "./ProofSummary";
import { ending } from "./wording";

/** How much of the end of an output is shown. */
const mostShown = 8000;

/** The run that an entry belongs to, as the API has it now, and its receipt. */
export function RunSection({ runId, withCommand }: { runId: string; withCommand: boolean }): ReactElement {
  const read = useRead(RunService.method.getRun, { id: runId });
  const name = `receipt-${runId}.json`;
  const receipt = useMutation({
    mutationFn: async () => save(name, `${toJsonString(ReceiptSchema, await call(AuditService.method.getReceipt, { runId }), { prettySpaces: 2 })}\n`),
  });
  return (
    <Loaded read={read} lines={2}>
      {(run) => {
        const end = ending(run.ending, String(run.exitCode));
        return (
          <Stack gap={3}>
            {run.state === "finished" && (
              <Row>
                <Button size="small" variant="primary" icon={Download} busy={receipt.isPending} onClick={() => receipt.mutate()}>
                  Download receipt
                </Button>
                <AuditKeyButton size="small" />
              </Row>
            )}
            <Refusal error={receipt.error} />
            {receipt.isSuccess && <CodeBlock label="The command that verifies the receipt" copy text={`glovebox audit verify ${name} --key audit.key`} />}
            <Facts
              items={[
                ["Command", withCommand && <Untrusted text={commandLine(run.command)} cut mono />],
                ["State", run.state === "finished" ? <State state={run.ending} tone={end.tone}>{end.title}</State> : <State state={run.state} />],
                ["Took", run.createdAt && run.finishedAt && duration(timestampMs(run.finishedAt) - timestampMs(run.createdAt))],
              ]}
            />
            {run.withheld && (
              <Notice icon={EyeOff} title="The output is withheld">
                You are not cleared for all of this task's labels.
              </Notice>
            )}
            {(["stdout", "stderr"] as const).map(
              (stream) =>
                run[stream] && (
                  <Stack key={stream} gap={1}>
                    <span className="muted small">{run.truncated || run[stream].length > mostShown ? `Part of ${stream}` : stream}</span>
                    <CodeBlock label={stream} maxHeight={180} text={run[stream].slice(-mostShown)} />
                  </Stack>
                ),
            )}
          </Stack>
        );
      }}
    </Loaded>
  );
}
