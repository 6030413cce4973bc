import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Secrets(): ReactElement {
  return (
    <Page title="Secrets">
      <Skeleton />
    </Page>
  );
}
