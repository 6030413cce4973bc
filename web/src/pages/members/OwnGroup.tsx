import type { ReactElement } from "react";

import { Notice } from "@/ui";

/** Warns an admin who is about to take the role from a group that gives it to them. */
export function OwnGroup(): ReactElement {
  return (
    <Notice tone="warn" title="You are in this group">
      Unless another group makes you an admin, you cannot undo this.
    </Notice>
  );
}
