import { type Key, KeyService } from "@gen/v1/key_pb";

import { type Read, useCan, useWhole } from "@/api";

/** Every key of the tenant, for those who may list them. */
export function useKeyList(): Read<Key[]> {
  return useWhole(KeyService.method.listKeys, {}, { enabled: useCan(KeyService.method.listKeys) });
}
