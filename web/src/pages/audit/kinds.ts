import { Ban, Box, FileText, Globe, type LucideIcon, Package, ReceiptText, Settings2, ShieldCheck, SquareTerminal, Wrench } from "lucide-react";

/** A kind gathers the types of entry that a person thinks of as one thing. */
export interface Kind {
  id: string;
  label: string;
  icon: LucideIcon;
  /** Types, and families such as `tool.*`. No type belongs to two kinds. */
  types: string[];
  /** Where one thing has several entries, the types that it has at most once. */
  once?: string[];
}

/** What billing and the gate note for themselves. A timeline leaves these out unless it is asked for them. */
export const records: Kind = { id: "records", label: "Records", icon: ReceiptText, types: ["usage.*", "grant.*", "run.input"] };

export const kinds: Kind[] = [
  { id: "commands", label: "Commands", icon: SquareTerminal, types: ["run.started", "run.finished", "run.signaled", "run.refused"], once: ["run.started"] },
  { id: "requests", label: "Requests", icon: Globe, types: ["egress.allowed", "write.*", "port.*"] },
  { id: "denials", label: "Denials", icon: Ban, types: ["egress.denied", "call.denied", "signin.refused", "preview.refused"] },
  { id: "tools", label: "Tool calls", icon: Wrench, types: ["tool.*"], once: ["tool.called", "tool.finished"] },
  { id: "approvals", label: "Approvals", icon: ShieldCheck, types: ["approval.*", "body.*"], once: ["approval.requested"] },
  { id: "artifacts", label: "Artifacts", icon: Package, types: ["artifact.*"], once: ["artifact.staged"] },
  { id: "files", label: "Files", icon: FileText, types: ["file.*"] },
  { id: "lifecycle", label: "Lifecycle", icon: Box, types: ["task.*", "sandbox.*", "snapshot.*", "volume.*", "preview.created", "preview.deleted", "budget.*"] },
  {
    id: "admin",
    label: "Admin",
    icon: Settings2,
    types: [
      "tenant.*", "key.*", "member.*", "group.*", "secret.*", "policy.*", "input.*", "rules.*", "pack.*", "connector.*", "webhook.*", "template.*",
      "audit.*", "host.*", "signin.succeeded", "signin.ended", "signin.link_created",
    ],
  },
  records,
];

export function kindOf(type: string): Kind | undefined {
  const family = `${type.split(".")[0]}.*`;
  return kinds.find((kind) => kind.types.includes(type) || kind.types.includes(family));
}

/** How many things of a kind there are. It is zero only if the kind has no entry. */
export function countOf(kind: Kind, byType: ReadonlyMap<string, number>): number {
  const things = Math.max(0, ...(kind.once ?? []).map((type) => byType.get(type) ?? 0));
  return things || [...byType].reduce((sum, [type, entries]) => (kindOf(type) === kind ? sum + entries : sum), 0);
}
