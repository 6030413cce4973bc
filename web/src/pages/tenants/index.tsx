import type { ReactElement } from "react";
import { useRoute } from "wouter";

import { TenantList } from "./TenantList";
import { TenantPage } from "./TenantPage";

export default function Tenants(): ReactElement {
  const [, params] = useRoute("/tenants/:name");
  return params ? <TenantPage key={params.name} name={params.name} /> : <TenantList />;
}
