import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Artifacts(): ReactElement {
  return (
    <Page title="Artifacts">
      <Skeleton />
    </Page>
  );
}
