import type { Entry } from "@gen/v1/audit_pb";
import {
  Ban, Box, Check, CircleDot, CirclePause, CircleStop, FileCode, FileDown, FileUp, Flag, Hourglass, type LucideIcon, Send, ShieldCheck, ShieldX, Tag, Wallet, X,
} from "lucide-react";

import { bytes, count, mebibytes, sentence, shortId, type Tone } from "@/ui";

import { kindOf, records } from "./kinds";

/** Something that happened, in words. All but the title may be an agent's text. */
export interface Wording {
  icon: LucideIcon;
  tone: Tone;
  title: string;
  /** Stands in for a title that needs its subject beside it. */
  heading?: string;
  /** What it happened to, such as a command or an address. */
  subject?: string;
  note?: string;
  /** It only closes or records something else, and is shown quietly. */
  minor?: boolean;
}

type Details = Partial<Record<string, string>>;
type Words = Partial<Wording> & { title: string };

/** Joins what is there of some facts. */
export function dotted(...facts: (string | false | undefined)[]): string {
  return facts.filter(Boolean).join(" · ");
}

const sized = (size: string | undefined): string => (size && /^\d+$/.test(size) ? bytes(BigInt(size)) : "");
const listed = (names: string | undefined): string => names?.replaceAll(",", ", ") ?? "";

/** Where a request went. */
export function destination({ method, host, port, path }: Details): string {
  if (!host) return "several hosts";
  const usual = !port || port === "443" || port === "80";
  return `${method ? `${method} ` : ""}${host}${usual ? "" : `:${port}`}${path ?? ""}`;
}

/** How a command ended. */
export function ending(how: string, exitCode: string): Pick<Wording, "icon" | "tone" | "title" | "minor"> {
  if (how === "exited" && exitCode === "0") return { icon: Check, tone: "good", title: "Exited with code 0", minor: true };
  const titles: Details = {
    exited: `Exited with code ${exitCode}`,
    signaled: `Ended by signal ${Number(exitCode) - 128}`,
    timeout: "Timed out",
    out_of_memory: "Ran out of memory",
    blocked_syscall: "Made a blocked system call",
    killed: "Killed",
    lost: "Lost with its sandbox",
  };
  return { icon: X, tone: how === "exited" || how === "killed" ? "warn" : "bad", title: titles[how] ?? "Command ended" };
}

const gated = (title: string, tone: Tone, icon: LucideIcon) => (d: Details): Words => ({
  title, tone, icon,
  subject: d.summary ?? d.pack ?? d.kind,
  note: d.rule ? `by the rule ${d.rule}` : tone === "warn" && d.risks ? `risk: ${listed(d.risks)}` : "",
});

const artifact = (title: string, tone: Tone) => (d: Details): Words => ({ title, tone, subject: shortId(d.artifact ?? ""), note: dotted(d.source && `from ${d.source}`, listed(d.labels), d.cause) });

const transfer = (title: string, icon: LucideIcon) => (d: Details): Words => ({
  title, icon,
  subject: d.path,
  note: dotted(sized(d.bytes), d.outcome !== "done" && d.outcome?.replace("_", " ")),
  tone: d.outcome === "done" || d.outcome === "begun" ? "neutral" : "warn",
});

const amount = (decimal = "0"): string => Number(decimal).toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 });
const budget = (title: string, tone: Tone) => (d: Details): Words => ({ title, tone, icon: Wallet, note: d.spent ? `${amount(d.spent)} of ${amount(d.amount)} spent` : d.amount ? `limit ${amount(d.amount)}` : "no limit" });

const refusal = (title: string) => (d: Details): Words => ({ title, tone: "bad", subject: d.procedure?.split("/").at(-1) ?? d.preview, note: dotted(d.reason, d.address && `from ${d.address}`) });

const fileChanges: Details = { mkdir: "Made folder", move: "Moved", remove: "Removed" };

const byType: Record<string, (details: Details, entry: Entry) => Words> = {
  "run.started": (d) => ({ title: "Ran", heading: "Command", tone: "accent", subject: d.command, note: dotted(d.user !== "user" && d.user && `as ${d.user}`, d.call && "for a tool call") }),
  "run.finished": (d) => ({
    ...ending(d.ending ?? "", d.exit_code ?? ""),
    note: dotted(d.stdout_bytes !== "0" && d.stdout_bytes && `${sized(d.stdout_bytes)} stdout`, d.stderr_bytes !== "0" && d.stderr_bytes && `${sized(d.stderr_bytes)} stderr`),
  }),
  "run.signaled": (d) => ({ title: "Sent signal", subject: d.signal }),
  "run.refused": (d) => ({ title: "The host refused a command", tone: "bad", icon: X, note: d.code }),
  "run.input": (d) => ({ title: "Typed input", note: sized(d.bytes) }),

  "egress.allowed": (d) => ({
    title: d.method ? "Requested" : "Connected to",
    heading: d.method ? "Request" : "Connection",
    subject: destination(d),
    note: dotted(d.secret && `with the secret ${d.secret}`, d.approval && "approved", d.reason),
  }),
  "egress.denied": (d) => ({ title: "Blocked", heading: d.method ? "Blocked request" : "Blocked connection", tone: "bad", subject: destination(d), note: d.reason }),
  "write.answered": (d) => ({ title: "Write sent", icon: Send, tone: Number(d.status) >= 400 ? "warn" : "good", subject: d.summary ?? d.pack, note: d.status && `answered ${d.status}` }),
  "write.unknown": (d) => ({ title: "Write sent, with no answer", icon: Send, tone: "warn", subject: d.summary ?? d.pack }),
  "port.connected": (d) => ({ title: "Connection to port", subject: d.port, note: d.preview && "through a preview" }),
  "call.denied": refusal("Call refused"),
  "signin.refused": refusal("Sign-in refused"),
  "preview.refused": refusal("Preview refused"),
  "signin.succeeded": (d) => ({ title: "Signed in", subject: d.owner, note: dotted(d.role, d.method && `by ${d.method}`, d.address && `from ${d.address}`) }),
  "signin.ended": (d) => ({ title: "Signed out", subject: d.owner }),
  "signin.link_created": () => ({ title: "Sign-in link made" }),

  "tool.called": (d) => ({ title: "Called tool", heading: "Tool call", tone: "accent", subject: dotted(d.pack, d.arguments), note: listed(d.risks) }),
  "tool.finished": (d) =>
    d.outcome === "ok" || d.outcome === "replayed"
      ? { title: "Tool returned", icon: Check, tone: "good", minor: true, note: dotted(d.pack, d.outcome === "replayed" && "replayed") }
      : { title: "Tool call failed", icon: X, tone: "warn", subject: d.pack, note: dotted(d.outcome, d.reason) },
  "tool.redirected": (d) => ({ title: "Tool was redirected", subject: destination(d), note: d.pack }),

  "approval.requested": gated("Held for approval", "warn", Hourglass),
  "approval.supported": gated("First of two approvals", "accent", ShieldCheck),
  "approval.approved": gated("Approved", "good", ShieldCheck),
  "approval.denied": gated("Denied", "bad", ShieldX),
  "approval.expired": gated("Approval expired", "neutral", Hourglass),
  "approval.voided": gated("Approval voided", "neutral", Ban),
  "body.read": (d) => ({ title: "Held body read", minor: true, note: shortId(d.approval ?? "") }),
  "grant.spent": (d) => ({ title: "Grant spent", note: d.summary }),
  "grant.returned": (d) => ({ title: "Grant returned unused", note: d.summary }),

  "artifact.staged": artifact("Artifact staged", "accent"),
  "artifact.promoted": artifact("Artifact promoted", "good"),
  "artifact.rejected": artifact("Artifact rejected", "warn"),
  "artifact.skipped": (d) => ({ title: "Outputs not staged", tone: "warn", note: d.message }),

  "file.read": transfer("Downloaded", FileDown),
  "file.written": transfer("Uploaded", FileUp),
  "file.changed": (d) => ({ title: fileChanges[d.op ?? ""] ?? "Changed", subject: d.destination ? `${d.path} → ${d.destination}` : d.path, note: d.outcome === "done" ? "" : d.outcome }),

  "task.created": () => ({ title: "Task created", icon: Flag }),
  "task.stopped": () => ({ title: "Task stopped", icon: CircleStop, tone: "bad" }),
  "task.policy_changed": (d) => ({ title: "Policy changed", icon: FileCode, tone: "warn", note: d.policy_sha256 && `now ${d.policy_sha256.slice(0, 12)}` }),
  "task.labelled": (d) => ({ title: "Task labelled", icon: Tag, tone: "warn", subject: listed(d.labels) }),
  "sandbox.created": (d, entry) => ({
    title: "Sandbox created",
    subject: shortId(entry.sandboxId),
    note: dotted(d.isolation, d.emulated && "emulated", d.template, d.cpus && `${d.cpus} CPU`, d.memory_mib && mebibytes(Number(d.memory_mib))),
  }),
  "sandbox.paused": (d, entry) => ({ title: "Sandbox paused", icon: CirclePause, subject: shortId(entry.sandboxId), note: d.idle && "it was idle" }),
  "sandbox.evicted": (_, entry) => ({ title: "Sandbox evicted", tone: "warn", subject: shortId(entry.sandboxId), note: "its host was drained" }),
  "sandbox.ended": (d, entry) => ({ title: "Sandbox ended", icon: Box, tone: d.ending === "failed" || d.ending === "lost" ? "bad" : "neutral", subject: shortId(entry.sandboxId), note: d.ending }),
  "budget.set": budget("Budget set", "neutral"),
  "budget.warned": budget("Budget nearly spent", "warn"),
  "budget.refusing": budget("Budget refuses new work", "bad"),
  "budget.stopped": budget("Budget spent", "bad"),

  "key.created": (d) => ({ title: "Key created", subject: d.name || shortId(d.key ?? ""), note: d.role && `role ${d.role}` }),
  "audit.exported": (d) => ({ title: "Audit log exported", note: d.format }),
};

/** Most types name their object in a detail that is called as their family is. */
function plainly(details: Details, { type, sandboxId }: Entry): Words {
  const family = type.split(".")[0] ?? "";
  const title = sentence(type.replace(".", " "));
  if (family === "usage") return { title, note: dotted(...Object.entries(details).filter(([, value]) => /^\d+$/.test(value ?? "")).map(([name, value]) => `${name} ${count(Number(value))}`)) };
  const subject = shortId(details[family] ?? details.secret ?? details.owner ?? sandboxId);
  return { title, subject, tone: type.endsWith("failed") ? "bad" : "neutral", note: dotted(details.reason, details.role, listed(details.changed)) };
}

export function describe(entry: Entry): Wording {
  const kind = kindOf(entry.type);
  const usual = { icon: kind?.icon ?? CircleDot, tone: "neutral", minor: kind === records } as const;
  if (entry.dropped) return { ...usual, title: sentence(entry.type.replace(".", " ")), note: "details dropped" };
  const words = Object.hasOwn(byType, entry.type) ? byType[entry.type] : undefined;
  return { ...usual, ...(words ?? plainly)(entry.details, entry) };
}
