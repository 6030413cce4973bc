import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Hosts(): ReactElement {
  return (
    <Page title="Hosts">
      <Skeleton />
    </Page>
  );
}
