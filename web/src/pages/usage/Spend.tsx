import { UsageService } from "@gen/v1/usage_pb";
import { KeyRound } from "lucide-react";
import type { ReactElement } from "react";

import { useCan } from "@/api";
import { Button, Card, Grid, Id, Loaded, Notice, useParam } from "@/ui";

import { DailyCost, Legend } from "./DailyCost";
import { MeterTable } from "./MeterTable";
import { Ranking } from "./Ranking";
import { Totals } from "./Totals";
import { costOf, useDays } from "./useDays";

/** A month's cost by day, meter, key and task. `budget` is the tenant's, and empty if it has none. */
export function Spend({ month, budget }: { month: string; budget: string | undefined }): ReactElement {
  const audits = useCan(UsageService.method.getInvoice);
  const [askedKey, setKey] = useParam("key");
  const keyId = audits ? askedKey : "";
  const wholeTenant = audits && !keyId;
  const read = useDays(month, keyId);
  return (
    <>
      {keyId && (
        <Notice tone="accent" icon={KeyRound} action={<Button size="small" onClick={() => setKey("", { push: true })}>Show all keys</Button>}>
          Only what the key <Id id={keyId} /> has used.
        </Notice>
      )}
      <Loaded read={read} lines={10}>
        {(days) => (
          <>
            <Totals days={days} keyId={keyId} budget={wholeTenant ? budget : undefined} />
            <Card title="Daily cost" actions={<Legend days={days} />}>
              <DailyCost days={days} height={230} />
            </Card>
            <Card title="By meter" flush>
              <MeterTable days={days} />
            </Card>
            <Grid min={440}>
              {wholeTenant && <Ranking by="key" month={month} keyId="" total={costOf(days.items)} />}
              <Ranking by="task" month={month} keyId={keyId} total={costOf(days.items)} />
            </Grid>
          </>
        )}
      </Loaded>
    </>
  );
}
