import { type Key, KeyService } from "@gen/v1/key_pb";

import { type Read, useCan } from "@/api";

import { useWhole } from "./useWhole";

/** Every key of the tenant, for those who may list them. */
export function useKeyList(): Read<Key[]> {
  return useWhole(KeyService.method.listKeys, {}, useCan(KeyService.method.listKeys));
}
