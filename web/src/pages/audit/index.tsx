import { Download, Signature } from "lucide-react";
import { type ReactElement, useState } from "react";

import { Button, Page } from "@/ui";

import { CheckpointDialog } from "./CheckpointDialog";
import { ExportDialog } from "./ExportDialog";
import { Timeline } from "./Timeline";

export default function Audit(): ReactElement {
  const [dialog, setDialog] = useState<"checkpoint" | "export">();
  const close = (): void => setDialog(undefined);
  const actions = (
    <>
      <Button icon={Signature} onClick={() => setDialog("checkpoint")}>
        Checkpoint
      </Button>
      <Button icon={Download} onClick={() => setDialog("export")}>
        Export
      </Button>
    </>
  );
  return (
    <Page fill title="Audit log" description="What every agent, key and person did in this tenant, in a signed log that only grows." actions={actions}>
      <Timeline />
      {dialog === "checkpoint" && <CheckpointDialog onClose={close} />}
      {dialog === "export" && <ExportDialog onClose={close} />}
    </Page>
  );
}
