import { UsageService } from "@gen/v1/usage_pb";
import { Wallet } from "lucide-react";
import type { ReactElement } from "react";

import { useCan } from "@/api";
import { Loaded } from "@/ui";

import { BudgetUse } from "../usage/Budget";
import { DailyCost, Legend } from "../usage/DailyCost";
import { formatMoney } from "../usage/money";
import { thisMonth } from "../usage/months";
import { costOf, useDays } from "../usage/useDays";
import { Figure } from "./Figure";
import css from "./overview.module.css";
import { Panel } from "./Panel";

/** A key that does not audit knows only its own spend, which says nothing of the tenant's budget. */
export function SpendFigure({ budget }: { budget: string | undefined }): ReactElement {
  const audits = useCan(UsageService.method.getInvoice);
  return (
    <Figure
      label="Spend this month"
      icon={Wallet}
      href="/usage"
      read={useDays(thisMonth())}
      show={({ items, currency }) => ({
        value: formatMoney(costOf(items), currency),
        tone: "accent",
        note: !audits ? "By your key alone" : budget ? <BudgetUse spent={costOf(items)} budget={budget} currency={currency} /> : budget === "" && "No budget is set",
      })}
    />
  );
}

export function SpendPanel(): ReactElement {
  return (
    <Panel title="Daily cost" href="/usage" more="All usage">
      <Loaded read={useDays(thisMonth())}>
        {(days) => (
          <div className={css.chart}>
            <DailyCost days={days} height={172} />
            <Legend days={days} />
          </div>
        )}
      </Loaded>
    </Panel>
  );
}
