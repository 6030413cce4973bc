import { RunService } from "@gen/v1/run_pb";
import type { Tenant } from "@gen/v1/tenant_pb";
import type { ReactElement } from "react";

import { isolations, useCan } from "@/api";
import { useParam } from "@/ui";

import { Connect } from "./Connect";
import { FirstRun } from "./FirstRun";
import css from "./quickstart.module.css";

/** A first run, and the same from each client. The snippets name the isolation that was chosen for the run. */
export default function Quickstart({ tenant }: { tenant: Tenant | undefined }): ReactElement {
  const runs = useCan(RunService.method.createRun);
  const [asked, setIsolation] = useParam("isolation");
  const isolation = isolations.includes(asked) ? asked : "";
  return (
    <div className={css.columns}>
      {runs && <FirstRun settings={tenant?.settings} isolation={isolation} onIsolation={setIsolation} />}
      <Connect isolation={isolation} />
    </div>
  );
}
