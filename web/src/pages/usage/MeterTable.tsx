import type { ReactElement } from "react";

import { Swatch } from "@/charts/Plot";
import { Sparkline } from "@/charts/Sparkline";
import { count, Row, Table } from "@/ui";

import { Amount } from "./Amount";
import { formatQuantity, meters } from "./meters";
import { shareOf, sum } from "./money";
import { daysOf, today } from "./months";
import css from "./usage.module.css";
import { costOf, type Days } from "./useDays";

export function MeterTable({ days: { month, currency, items } }: { days: Days }): ReactElement {
  const total = costOf(items);
  const past = daysOf(month).filter((day) => day <= today());
  const rows = meters.map((meter) => {
    const used = items.filter((item) => item.meter === meter.id);
    const trend = past.map((day) => Number(used.find((item) => item.day === day)?.quantity ?? 0));
    return { meter, trend, quantity: sum(used.map((item) => item.quantity)), cost: costOf(used) };
  });
  return (
    <Table
      label="By meter"
      rows={rows}
      rowKey={({ meter }) => meter.id}
      columns={[
        {
          name: "Meter",
          grow: true,
          cell: ({ meter }) => (
            <Row nowrap>
              <Swatch tone={meter.tone} />
              <span className={css.name}>{meter.label}</span>
              <span className={css.aside}>{meter.counts}</span>
            </Row>
          ),
        },
        { name: "Trend", wide: true, cell: ({ meter, trend, quantity }) => <div className={css.trend}>{quantity > 0n && <Sparkline values={trend} tone={meter.tone} height={22} />}</div> },
        {
          name: "Used",
          right: true,
          cell: ({ meter, quantity }) => (
            <span className={quantity > 0n ? undefined : "muted"} title={`${count(quantity)} ${meter.id}`}>
              {formatQuantity(meter, quantity)}
            </span>
          ),
        },
        { name: "Share", right: true, wide: true, cell: ({ cost }) => <span className="muted">{shareOf(cost, total)}</span> },
        { name: "Cost", right: true, cell: ({ cost }) => <Amount amount={cost} currency={currency} /> },
      ]}
    />
  );
}
