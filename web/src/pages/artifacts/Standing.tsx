import type { Artifact } from "@gen/v1/artifact_pb";
import type { ReactElement } from "react";

import { State } from "@/ui";

/** An artifact's state, which tells a staged one whose promotion has been asked for. */
export function Standing({ artifact: { state, approvalId } }: { artifact: Artifact }): ReactElement {
  return state === "staged" && approvalId ? (
    <State state={state} tone="accent">
      Awaits approval
    </State>
  ) : (
    <State state={state} />
  );
}
