import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Keys(): ReactElement {
  return (
    <Page title="Keys">
      <Skeleton />
    </Page>
  );
}
