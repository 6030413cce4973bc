import type { ReactElement } from "react";

import { type Bar, BarChart } from "@/charts/BarChart";
import { Swatch } from "@/charts/Plot";
import { Row } from "@/ui";

import { meterOf, meters } from "./meters";
import { approximate, formatMoney, formatTick, parseMoney } from "./money";
import { daysOf, formatDate, formatDay, formatMonth, today } from "./months";
import { costOf, type Days } from "./useDays";

/** Each day's cost, stacked by meter. */
export function DailyCost({ days: { month, currency, items }, height }: { days: Days; height: number }): ReactElement {
  const now = today();
  const bars = daysOf(month).map((day): Bar => {
    const used = items.filter((item) => item.day === day);
    const rows = used.map((item) => ({ label: meterOf(item.meter).label, tone: meterOf(item.meter).tone, value: formatMoney(parseMoney(item.cost), currency) }));
    return {
      label: formatDay(day),
      parts: used.map((item) => ({ value: approximate(parseMoney(item.cost)), tone: meterOf(item.meter).tone })),
      reading: day > now ? undefined : { title: formatDate(day), rows: [...rows, { label: "Total", value: formatMoney(costOf(used), currency) }] },
    };
  });
  return (
    <BarChart
      label="Daily cost"
      summary={`${formatMoney(costOf(items), currency)} in ${formatMonth(month)}, by day and meter.`}
      bars={bars}
      formatTick={(value) => formatTick(value, currency)}
      grain={approximate(1n)}
      height={height}
      empty={items.length > 0 ? "Too little was used to cost anything" : `Nothing was used in ${formatMonth(month)}`}
    />
  );
}

/** Names the meters that the chart shows. */
export function Legend({ days }: { days: Days | undefined }): ReactElement {
  return (
    <Row gap={4} className="muted small">
      {meters
        .filter((meter) => days?.items.some((item) => item.meter === meter.id))
        .map((meter) => (
          <Row key={meter.id} nowrap>
            <Swatch tone={meter.tone} />
            {meter.label}
          </Row>
        ))}
    </Row>
  );
}
