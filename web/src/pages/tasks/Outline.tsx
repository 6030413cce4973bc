import { ApprovalService } from "@gen/v1/approval_pb";
import { ArtifactService } from "@gen/v1/artifact_pb";
import { RunService } from "@gen/v1/run_pb";
import { SandboxService } from "@gen/v1/sandbox_pb";
import { Lock, Route, SearchX } from "lucide-react";
import type { ReactElement } from "react";
import { Link } from "wouter";

import { useList } from "@/api";
import { Button, Card, Empty, Loaded, Notice, Row, SearchInput, Segmented, Time, useParam } from "@/ui";

import { Moment } from "../audit/Moment";
import { ofApproval, ofArtifact, ofRun, ofSandbox, type Step, timeOf } from "./steps";
import css from "./Tasks.module.css";

const kinds = [["", "All"], ["commands", "Commands"], ["approvals", "Approvals"], ["artifacts", "Artifacts"], ["lifecycle", "Sandboxes"]] as const;

/** A task as those see it who may not read the audit log: its runs, approvals, artifacts and sandboxes, newest first. */
export function Outline({ taskId }: { taskId: string }): ReactElement {
  const [search, setSearch] = useParam("q");
  const [asked, setKind] = useParam("kind");
  const kind = kinds.some(([id]) => id === asked) ? asked : "";
  const named = [useParam("run")[0], useParam("approval")[0]];
  const runs = useList(RunService.method.listRuns, { taskId });
  const approvals = useList(ApprovalService.method.listApprovals, { taskId });
  const artifacts = useList(ArtifactService.method.listArtifacts, { taskId });
  const sandboxes = useList(SandboxService.method.listSandboxes, { taskId, state: "all" });
  const sources = [
    { list: runs, steps: runs.data?.map(ofRun) },
    { list: approvals, steps: approvals.data?.map(ofApproval) },
    { list: artifacts, steps: artifacts.data?.map(ofArtifact) },
    { list: sandboxes, steps: sandboxes.data?.map(ofSandbox) },
  ];
  // Before this, one of the lists has more than is loaded, and a merged list would have holes.
  const horizon = Math.max(0, ...sources.filter(({ list }) => list.more).map(({ steps }) => timeOf(steps?.at(-1))));
  const words = search.trim().toLowerCase();
  const wanted = (step: Step): boolean =>
    timeOf(step) >= horizon && (!kind || step.kind === kind) && [step.id, step.wording.title, step.wording.subject, step.wording.note].some((text) => text?.toLowerCase().includes(words));
  const read = {
    data: sources.every(({ steps }) => steps) ? sources.flatMap(({ steps }) => steps ?? []).filter(wanted).sort((a, b) => timeOf(b) - timeOf(a)) : undefined,
    error: sources.find(({ list }) => list.error)?.list.error ?? null,
    refetch: () => sources.forEach(({ list }) => list.refetch()),
  };
  const more = horizon > 0 && (
    <Button size="small" busy={sources.some(({ list }) => list.loadingMore)} onClick={() => sources.forEach(({ list }) => list.more?.())}>
      Show earlier
    </Button>
  );
  return (
    <>
      <Notice icon={Lock} title="The full log needs an auditor">
        You see this task's commands, approvals, artifacts and sandboxes. Its requests, denials, tool calls, proofs and receipts are in the audit log, which admins and auditors read.
      </Notice>
      <Row>
        <Segmented label="Kind" value={kind} options={kinds} onValue={setKind} />
        <SearchInput label="Filter" className={css.search} value={search} onValue={setSearch} />
      </Row>
      <Card flush footer={more}>
        <Loaded read={read}>
          {(steps) =>
            steps.length === 0 ? (
              <Empty icon={words || kind ? SearchX : Route} title={words || kind ? "Nothing matches" : "Nothing has happened yet"} />
            ) : (
              <ol className={css.steps} aria-label="Newest first">
                {steps.map((step) => (
                  <li key={step.id}>
                    <Link href={step.href} aria-current={named.includes(step.id) || undefined}>
                      <Moment at={step.at} wording={step.wording}>
                        <Time at={step.at} />
                      </Moment>
                    </Link>
                  </li>
                ))}
              </ol>
            )
          }
        </Loaded>
      </Card>
    </>
  );
}
