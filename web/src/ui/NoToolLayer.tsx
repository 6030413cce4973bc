import { Code } from "@connectrpc/connect";
import { Unplug } from "lucide-react";
import type { ReactElement } from "react";

import { codeOf } from "@/api";

import { Empty } from "./States";

/** Whether an error is the API's word that it has no tool layer to forward to. */
export function lacksToolLayer(error: unknown): boolean {
  return Boolean(error) && codeOf(error) === Code.Unimplemented;
}

export function NoToolLayer(): ReactElement {
  return (
    <Empty icon={Unplug} title="This instance has no tool layer">
      Packs and their secrets are served by <code>glovebox serve tools</code>. An operator starts it, and gives its address to the API with <code>--tools-url</code>.
    </Empty>
  );
}
