import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Tasks(): ReactElement {
  return (
    <Page title="Tasks">
      <Skeleton />
    </Page>
  );
}
