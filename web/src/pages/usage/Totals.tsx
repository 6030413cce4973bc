import type { ReactElement } from "react";

import { Grid, Stat } from "@/ui";

import { BudgetUse } from "./Budget";
import { formatMoney, type Micros, parseMoney } from "./money";
import { addMonths, daysOf, formatDay, formatMonth, thisMonth } from "./months";
import { costOf, type Days, useDays } from "./useDays";

const dayMs = 86_400_000n;

interface Props {
  days: Days;
  keyId: string;
  /** Empty if the tenant has none, and unset if `days` are not the whole tenant's. */
  budget: string | undefined;
}

export function Totals({ days: { month, currency, items }, keyId, budget }: Props): ReactElement {
  const previous = useDays(addMonths(month, -1), keyId);
  const current = month === thisMonth();
  const money = (amount: Micros): string => formatMoney(amount, currency);
  const spent = costOf(items);

  const dayCount = BigInt(daysOf(month).length);
  // A month's first hours would say little about the rest, so they count as a day.
  const elapsedMs = current ? BigInt(Math.max(Date.now() - Date.parse(`${month}-01`), Number(dayMs))) : dayCount * dayMs;
  const forecast = (spent * dayCount * dayMs) / elapsedMs;
  const peak = daysOf(month)
    .map((day) => ({ day, cost: costOf(items.filter((item) => item.day === day)) }))
    .reduce((most, day) => (day.cost > most.cost ? day : most));

  return (
    <Grid min={165}>
      <Stat label={current ? "Spend so far" : "Spend"} value={money(spent)}>
        {current && budget ? <BudgetUse spent={spent} budget={budget} currency={currency} /> : current && budget === "" ? "No budget is set" : formatMonth(month)}
      </Stat>
      {current && (
        <Stat label="Forecast" value={money(forecast)}>
          {budget && forecast > parseMoney(budget) ? `${money(forecast - parseMoney(budget))} over budget, at this pace` : "At this pace"}
        </Stat>
      )}
      <Stat label="Daily average" value={money((spent * dayMs) / elapsedMs)}>
        {peak.cost > 0n ? `Peak ${money(peak.cost)}, ${formatDay(peak.day)}` : "No day cost anything"}
      </Stat>
      <Stat label="Previous month" value={previous.data ? money(costOf(previous.data.items)) : "–"}>
        {previous.error && !previous.data ? "Could not be loaded" : formatMonth(addMonths(month, -1))}
      </Stat>
    </Grid>
  );
}
