import type { ReactElement } from "react";
import { useRoute } from "wouter";

import { HostList } from "./HostList";
import { HostPage } from "./HostPage";

export default function Hosts(): ReactElement {
  const [, params] = useRoute("/hosts/:id");
  return params ? <HostPage key={params.id} id={params.id} /> : <HostList />;
}
