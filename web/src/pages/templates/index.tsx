import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Templates(): ReactElement {
  return (
    <Page title="Templates">
      <Skeleton />
    </Page>
  );
}
