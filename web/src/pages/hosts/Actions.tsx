import { FleetService, type Host } from "@gen/v1/fleet_pb";
import { ArrowRightFromLine, Ban, CircleStop, Play, Timer } from "lucide-react";
import { type ReactElement, useState } from "react";

import { useChange } from "@/api";
import { Button, toast, toastError } from "@/ui";

import { CordonDialog, DrainDialog } from "./dialogs";

export function Actions({ host }: { host: Host }): ReactElement {
  const [dialog, setDialog] = useState<"cordon" | "drain">();
  const stop = useChange(FleetService.method.cordonHost);
  const uncordon = useChange(FleetService.method.uncordonHost);
  const state = host.cordon?.state;
  const close = (): void => setDialog(undefined);
  const report = (text: string) => ({ onSuccess: () => toast(text), onError: toastError });
  return (
    <>
      {state === "draining" && (
        <Button icon={CircleStop} busy={stop.isPending} onClick={() => stop.mutate({ host: host.id }, report("The drain has stopped. The host stays cordoned."))}>
          Stop drain
        </Button>
      )}
      {!state && (
        <Button icon={Ban} onClick={() => setDialog("cordon")}>
          Cordon
        </Button>
      )}
      {state !== "drained" && !host.down && (
        <Button icon={state === "draining" ? Timer : ArrowRightFromLine} onClick={() => setDialog("drain")}>
          {state === "draining" ? "Change deadline" : "Drain"}
        </Button>
      )}
      {state && (
        <Button variant="primary" icon={Play} busy={uncordon.isPending} onClick={() => uncordon.mutate({ host: host.id }, report(host.down ? "The host takes sandboxes once it is back." : "The host is back in service."))}>
          Uncordon
        </Button>
      )}
      {dialog === "cordon" && <CordonDialog host={host} onClose={close} />}
      {dialog === "drain" && <DrainDialog host={host} onClose={close} />}
    </>
  );
}
