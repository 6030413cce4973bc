import type { ReactElement } from "react";

import { Page, Skeleton } from "@/ui";

export default function Packs(): ReactElement {
  return (
    <Page title="Packs">
      <Skeleton />
    </Page>
  );
}
