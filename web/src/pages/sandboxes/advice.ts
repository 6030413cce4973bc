import { Code } from "@connectrpc/connect";

import { codeOf, messageOf } from "@/api";

const advice: [Code, RegExp, string][] = [
  [Code.ResourceExhausted, /budget/i, "New work is refused until an operator raises the budget, or the month turns."],
  [Code.ResourceExhausted, /max_sandboxes|quota/i, "Kill a sandbox that is no longer needed, or ask an operator for a higher quota."],
  [Code.ResourceExhausted, /./, "Ask for a smaller size, or try again once other sandboxes have ended."],
  [Code.FailedPrecondition, /stopped/i, "An admin must resume it before new work can start."],
  [Code.FailedPrecondition, /secret|scope/i, "An admin must store that secret first. Or choose another policy."],
  [Code.FailedPrecondition, /isolation|virtualization/i, "Choose an isolation that is on offer, or ask an operator for this one."],
  [Code.FailedPrecondition, /template/i, "Choose another template, or ask an operator to build this one."],
  [Code.FailedPrecondition, /host/i, "Ask for a smaller size, or ask an operator for a larger host."],
  [Code.PermissionDenied, /ceiling|trust|line \d/i, "Choose a narrower policy or another trust, or ask an admin to raise the ceiling."],
  [Code.InvalidArgument, /limit|max_/i, "Ask for less, or ask an operator to raise the tenant's limit."],
  [Code.Unavailable, /./, "Try again. A repeat never makes a second sandbox."],
];

/** What to do about a create that was refused, where its message does not say. */
export function adviceFor(error: unknown): string | undefined {
  return advice.find(([code, pattern]) => code === codeOf(error) && pattern.test(messageOf(error)))?.[2];
}
