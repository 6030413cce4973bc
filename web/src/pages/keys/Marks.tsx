import type { Key } from "@gen/v1/key_pb";
import type { ReactElement } from "react";

import { useIdentity } from "@/api";
import { Badge } from "@/ui";

/** What sets a key apart from the others. */
export function Marks({ of }: { of: Key }): ReactElement {
  const { keyId } = useIdentity();
  return (
    <>
      {of.id === keyId && <Badge tone="accent">You</Badge>}
      {of.memberId && <Badge>Member</Badge>}
    </>
  );
}
