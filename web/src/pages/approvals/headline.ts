import type { Approval, HeldRequest } from "@gen/v1/approval_pb";
import { Blocks, Cable, EyeOff, FileUp, GitBranch, Globe, type LucideIcon, SquareTerminal } from "lucide-react";

import { commandLine, sentence } from "@/ui";

import { splitUrl, takesPushes } from "./url";

/** An act in a few words. All but the icon and the kind may be an agent's text. */
export interface Headline {
  icon: LucideIcon;
  kind: string;
  verb: string;
  /** Its end matters most, as a host's or a file's does. */
  target: string;
  detail: string;
}

/** The gate lists refs for any body that reads like a push, wherever it goes. */
export function isPush({ request }: Approval): boolean {
  const url = splitUrl(request?.url ?? "");
  return request?.method === "POST" && request.refs.length > 0 && !guiseOf(request) && url !== undefined && takesPushes(url);
}

function guiseOf({ methodOverride, websocket }: HeldRequest): string {
  return [methodOverride && `as ${methodOverride}`, websocket && "WebSocket"].filter(Boolean).join(", ");
}

export function headlineOf(approval: Approval): Headline {
  const { request, execution, promotion, call, summary } = approval;
  if (call) return { icon: Blocks, kind: "Tool call", verb: "Call", target: call.pack, detail: call.effect || summary.replace(`call ${call.pack} with `, "") };
  if (approval.withheld) return { icon: EyeOff, kind: sentence(approval.kind), verb: "Withheld", target: approval.kind, detail: `Labelled ${approval.labels.join(", ")}` };
  if (promotion) return { icon: FileUp, kind: "Promotion", verb: "Publish", target: promotion.path.split("/").at(-1) ?? "", detail: promotion.path };
  if (execution) {
    const [verb, target, detail] = execution.runId ? ["Run", execution.command[0] ?? "", commandLine(execution.command).replaceAll("\n", " ")] : ["Start", "a sandbox", "Any command"];
    return { icon: SquareTerminal, kind: "Execution", verb, target, detail };
  }
  const url = request && splitUrl(request.url);
  if (!url) return { icon: Cable, kind: sentence(approval.kind), verb: "", target: summary, detail: "" };
  const target = url.host + url.port;
  if (isPush(approval)) {
    const refs = request.refs.map(({ name }) => name.replace(/^refs\/heads\//, "")).join(", ");
    return { icon: GitBranch, kind: "Git push", verb: "Push to", target, detail: `${url.path.replace(/^\/|\/git-receive-pack$/g, "")} · ${refs}` };
  }
  const guise = guiseOf(request);
  return { icon: Globe, kind: "Request", verb: guise ? `${request.method} (${guise})` : request.method, target, detail: url.path + url.query };
}
