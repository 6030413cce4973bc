import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Approval } from "@gen/v1/approval_pb";
import type { Artifact } from "@gen/v1/artifact_pb";
import type { Run } from "@gen/v1/run_pb";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import { Box, Hourglass, Package, ShieldCheck, ShieldX, SquareTerminal } from "lucide-react";

import { bytes, commandLine, duration, mebibytes, sentence, shortId, toneOf } from "@/ui";

import { dotted, ending, type Wording } from "../audit/wording";

/** One of a task's objects, as a line of its outline. */
export interface Step {
  id: string;
  kind: "commands" | "approvals" | "artifacts" | "lifecycle";
  at: Timestamp | undefined;
  wording: Wording;
  href: string;
}

export function ofRun(run: Run): Step {
  const end = run.state === "finished" ? ending(run.ending, String(run.exitCode)) : undefined;
  const took = run.createdAt && run.finishedAt && duration(timestampMs(run.finishedAt) - timestampMs(run.createdAt));
  const tone = end ? (end.minor ? "accent" : end.tone) : toneOf(run.state);
  return {
    id: run.id, kind: "commands", at: run.createdAt, href: run.state === "waiting" || run.state === "denied" ? `/approvals/${run.approvalId}` : `/sandboxes/${run.sandboxId}`,
    wording: { icon: SquareTerminal, tone, title: end ? "Ran" : sentence(run.state), subject: commandLine(run.command), note: dotted(end?.title, took) },
  };
}

export function ofSandbox(sandbox: Sandbox): Step {
  const note = dotted(sandbox.isolation, sandbox.template, mebibytes(sandbox.memoryMib), sandbox.ending || sandbox.state);
  return { id: sandbox.id, kind: "lifecycle", at: sandbox.createdAt, href: `/sandboxes/${sandbox.id}`, wording: { icon: Box, tone: "neutral", title: "Sandbox created", subject: shortId(sandbox.id), note } };
}

export function ofApproval({ id, state, summary, createdAt, risks, decisions }: Approval): Step {
  const titles: Partial<Record<string, string>> = { pending: "Held for approval", expired: "Approval expired", void: "Approval voided" };
  const by = decisions.at(-1);
  const note = by?.rule ? `by the rule ${by.rule}` : by?.owner ? `by ${by.owner}` : risks.join(", ");
  const icon = state === "approved" ? ShieldCheck : state === "denied" ? ShieldX : Hourglass;
  return { id, kind: "approvals", at: createdAt, href: `/approvals/${id}`, wording: { icon, tone: toneOf(state), title: titles[state] ?? sentence(state), subject: summary, note } };
}

export function ofArtifact({ id, state, path, size, withheld, createdAt }: Artifact): Step {
  const tone = state === "staged" ? "accent" : toneOf(state);
  return { id, kind: "artifacts", at: createdAt, href: `/artifacts/${id}`, wording: { icon: Package, tone, title: `Artifact ${state}`, subject: path, note: withheld ? "withheld" : bytes(size) } };
}

export function timeOf(step: Step | undefined): number {
  return step?.at ? timestampMs(step.at) : 0;
}
