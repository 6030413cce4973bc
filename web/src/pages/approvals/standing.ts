import type { Approval, Decision } from "@gen/v1/approval_pb";
import type { Identity } from "@gen/v1/console_pb";

import { sentence, type Tone } from "@/ui";

/** Where an approval stands, in words. */
export interface Standing {
  tone: Tone;
  title: string;
  text: string;
}

export function consents({ decisions }: Approval): number {
  return decisions.filter(({ approved }) => approved).length;
}

/** Whether it has a grant that can still be withdrawn. */
export function isUnspent({ state, outcome }: Approval): boolean {
  return state === "approved" && outcome === "";
}

export function deciderOf({ rule, owner, keyId }: Decision): string {
  return rule ? `the standing rule ${rule}` : owner || keyId;
}

function deciders({ decisions }: Approval, approved: boolean): string {
  return decisions.filter((decision) => decision.approved === approved).map(deciderOf).join(" and ");
}

/** What came of an approval that is no longer pending. */
export function standingOf(approval: Approval): Standing {
  const { state, message, outcome, replyStatus, kind } = approval;
  const by = deciders(approval, state === "approved");
  const title = sentence(state) + (by && (state === "approved" || state === "denied") ? ` by ${by}` : "");
  if (state === "denied") return { tone: "bad", title, text: `The agent is told: “${message}”` };
  if (state !== "approved") return { tone: "neutral", title, text: `It did not happen: ${message}. The agent can ask again.` };
  switch (outcome) {
    case "":
      return { tone: "good", title, text: kind === "request" ? "Not sent yet. If the program has hung up, it goes out when that retries." : "The grant has not been used yet." };
    case "sending":
      return { tone: "good", title, text: kind === "call" ? "The call is under way." : "It is being sent." };
    case "answered":
      return { tone: replyStatus >= 400 ? "warn" : "good", title, text: replyStatus ? `Sent once, and answered with ${replyStatus}.` : "The call was made once." };
    case "unknown":
      return { tone: "warn", title: `${title}, outcome unknown`, text: "It may have arrived, and will not be sent again. Check with the upstream." };
    default:
      return { tone: "good", title, text: { execution: "It was let start.", promotion: "The artifact was released for publishing." }[kind] ?? "The grant was used." };
  }
}

/** Why this person cannot approve, as far as can be told beforehand. They can still deny. */
export function obstacleTo(approval: Approval, { owner }: Identity, twoPerson: boolean): string | undefined {
  if (approval.withheld) return `You are not cleared for ${approval.labels.join(", ")}, so you can deny this but not approve it.`;
  if (approval.decisions.some((decision) => decision.owner === owner)) return "You have approved this. It needs a second person.";
  if (!twoPerson) return undefined;
  if (approval.owner === owner) return "This is your own request. Under the two-person rule, somebody else must approve it.";
  return approval.coAskers.includes(owner) ? "You have acted in this task. Under the two-person rule, somebody else must approve it." : undefined;
}

/** Says so if a decision came too late to count. The API answers some of those with success. */
export function lateness(after: Approval, approved: boolean, keyId: string): string | undefined {
  if (after.state === "pending" || after.decisions.some((decision) => decision.keyId === keyId && decision.approved === approved && !decision.rule)) return undefined;
  const by = deciders(after, after.state === "approved");
  const first = after.state === "expired" ? "it had expired" : after.state === "void" ? "it was void" : by ? `${by} ${after.state} it first` : `it was ${after.state} first`;
  return `Your ${approved ? "approval" : "denial"} did not count: ${first}.`;
}
