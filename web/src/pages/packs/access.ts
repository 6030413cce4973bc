import { KeyService } from "@gen/v1/key_pb";

import { useCan, useIdentity } from "@/api";

export interface Access {
  /** Approves, revokes and deletes packs, and reads connector credentials. */
  administers: boolean;
  /** Sees every pack, with its files and its terms. */
  reviews: boolean;
  calls: boolean;
}

/** The tool layer's roles, which an identity does not list. An admin's key with a ceiling only calls. */
export function useAccess(): Access {
  const { role } = useIdentity();
  const administers = useCan(KeyService.method.listKeys);
  return { administers, reviews: administers || role === "approver" || role === "auditor", calls: role === "admin" || role === "runner" };
}
