import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Audit(): ReactElement {
  return (
    <Page title="Audit">
      <Skeleton />
    </Page>
  );
}
