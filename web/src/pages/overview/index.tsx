import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Overview(): ReactElement {
  return (
    <Page title="Overview">
      <Skeleton />
    </Page>
  );
}
