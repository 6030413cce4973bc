import { Code } from "@connectrpc/connect";
import { PolicyService } from "@gen/v1/policy_pb";

import { codeOf, messageOf, useRead } from "@/api";
import { type Fault, faultsIn } from "@/editor";
import { useSettled } from "@/ui";

export type Kind = "policy" | "ceiling" | "rego" | "rules";

export interface Check {
  /** `unknown` if the check itself failed. */
  state: "checking" | "valid" | "invalid" | "unknown";
  faults: Fault[];
  warnings: string[];
  /** The text cannot be read at all, as opposed to exceeding a ceiling. */
  unreadable: boolean;
}

/** Checks a text as it is typed. */
export function useCheck(kind: Kind, text: string, { trust = "", enabled = true } = {}): Check {
  const settled = useSettled(text, 350);
  const read = useRead(PolicyService.method.checkPolicy, { [kind]: settled, trust }, { enabled, keep: true, on: ["tenant", "secret"] });
  if (read.error) {
    const refused = codeOf(read.error) === Code.InvalidArgument;
    return { state: refused ? "invalid" : "unknown", faults: refused ? [{ line: 0, message: messageOf(read.error) }] : [], warnings: [], unreadable: refused };
  }
  const faults = (read.data?.faults ?? []).flatMap(({ line, key, message }) => {
    const placed = line > 0 ? [] : faultsIn(message);
    return placed.length > 0 ? placed : [{ line, message: key ? `${key}: ${message}` : message }];
  });
  const current = read.data !== undefined && settled === text && !read.isPlaceholderData;
  return {
    state: !current ? "checking" : faults.length > 0 ? "invalid" : "valid",
    faults,
    warnings: read.data?.warnings ?? [],
    unreadable: faults.length > 0 && !read.data?.readable,
  };
}
