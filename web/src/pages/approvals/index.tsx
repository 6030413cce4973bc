import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Approvals(): ReactElement {
  return (
    <Page title="Approvals">
      <Skeleton />
    </Page>
  );
}
