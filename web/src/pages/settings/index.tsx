import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Settings(): ReactElement {
  return (
    <Page title="Settings">
      <Skeleton />
    </Page>
  );
}
