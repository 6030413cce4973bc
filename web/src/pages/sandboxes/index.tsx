import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Sandboxes(): ReactElement {
  return (
    <Page title="Sandboxes">
      <Skeleton />
    </Page>
  );
}
