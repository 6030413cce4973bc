import type { ReactElement } from "react";
import { useRoute } from "wouter";

import { ArtifactList } from "./ArtifactList";
import { ArtifactPage } from "./ArtifactPage";

export default function Artifacts(): ReactElement {
  const id = useRoute("/artifacts/:id")[1]?.id;
  return id ? <ArtifactPage key={id} id={id} /> : <ArtifactList />;
}
