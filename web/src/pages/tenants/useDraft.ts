import type { Tenant } from "@gen/v1/tenant_pb";
import { useEffect, useState } from "react";

import { warnOfLeaving } from "@/ui";

import { type Draft, type Name, textOf } from "./settings";

/** By tenant, so that a look at another page loses nothing. */
const kept = new Map<string, Draft>();

/** What has been typed over a tenant's settings. It holds only what differs, so a save undoes nobody else's change. */
export function useDraft(tenant: Tenant): [Draft, (change: (draft: Draft) => Draft) => void] {
  const [typed, setTyped] = useState(() => kept.get(tenant.name) ?? {});
  const differing = (all: Draft): Draft => Object.fromEntries(Object.entries(all).filter(([name, text]) => text !== textOf(tenant.settings, name as Name)));
  const draft = differing(typed);
  const unsaved = Object.keys(draft).length > 0;
  useEffect(() => void kept.set(tenant.name, draft));
  useEffect(() => (unsaved ? warnOfLeaving() : undefined), [unsaved]);
  return [draft, (change) => setTyped((earlier) => differing(change(earlier)))];
}
