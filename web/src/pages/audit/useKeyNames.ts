import { KeyService } from "@gen/v1/key_pb";
import { useMemo } from "react";

import { useCan, useIdentity, useWhole } from "@/api";

/** Whom each key belongs to, or its name. Only admins may list keys, so others know just their own. */
export function useKeyNames(): ReadonlyMap<string, string> {
  const { keyId, owner } = useIdentity();
  const keys = useWhole(KeyService.method.listKeys, {}, { enabled: useCan(KeyService.method.listKeys) }).data;
  return useMemo(() => {
    const named = (keys ?? []).filter((key) => key.owner || key.name);
    return new Map([[keyId, owner || "You"], ...named.map((key) => [key.id, key.owner || key.name] as const)]);
  }, [keyId, owner, keys]);
}
