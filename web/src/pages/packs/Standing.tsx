import type { Pack } from "@gen/tools/v1/pack_pb";
import type { ReactElement } from "react";

import { State } from "@/ui";

export function Standing({ pack: { state } }: { pack: Pack }): ReactElement {
  return state === "changed" ? <State state={state} tone="warn" /> : <State state={state}>{state === "approved" ? "Approved" : "Not approved"}</State>;
}
