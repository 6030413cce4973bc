import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Members(): ReactElement {
  return (
    <Page title="Members">
      <Skeleton />
    </Page>
  );
}
