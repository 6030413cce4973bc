import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Usage(): ReactElement {
  return (
    <Page title="Usage">
      <Skeleton />
    </Page>
  );
}
