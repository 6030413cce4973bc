import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Policies(): ReactElement {
  return (
    <Page title="Policies">
      <Skeleton />
    </Page>
  );
}
