import type { ReactElement } from "react";
import { useRoute } from "wouter";

import { KeyList } from "./KeyList";
import { KeyPage } from "./KeyPage";

export default function Keys(): ReactElement {
  const [, params] = useRoute("/keys/:id");
  return params ? <KeyPage key={params.id} id={params.id} /> : <KeyList />;
}
