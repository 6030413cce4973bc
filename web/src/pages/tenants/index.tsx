import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Tenants(): ReactElement {
  return (
    <Page title="Tenants">
      <Skeleton />
    </Page>
  );
}
