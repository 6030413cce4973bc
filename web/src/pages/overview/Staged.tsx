import { ArtifactService } from "@gen/v1/artifact_pb";
import { FileCheck } from "lucide-react";
import type { ReactElement } from "react";

import { useRead } from "@/api";

import { atLeast, Figure } from "./Figure";

export function StagedFigure(): ReactElement {
  return (
    <Figure
      label="Staged artifacts"
      icon={FileCheck}
      href="/artifacts"
      read={useRead(ArtifactService.method.listArtifacts, { state: "staged", pageSize: 100 })}
      show={(list) => (list.items.length > 0 ? { value: atLeast(list), tone: "accent", note: "To promote or reject" } : { value: "0", note: "Nothing to review" })}
    />
  );
}
