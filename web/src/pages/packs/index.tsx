import type { ReactElement } from "react";
import { useRoute } from "wouter";

import { PackList } from "./PackList";
import { PackPage } from "./PackPage";

export default function Packs(): ReactElement {
  const [, params] = useRoute("/packs/:name/:tab?");
  return params ? <PackPage key={params.name} name={params.name} tab={params.tab ?? ""} /> : <PackList />;
}
