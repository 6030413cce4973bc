import { type Price, UsageService } from "@gen/v1/usage_pb";
import type { ReactElement } from "react";

import { useRead } from "@/api";
import { Swatch } from "@/charts/Plot";
import { Badge, Card, Loaded, Row, Table } from "@/ui";

import { formatPer, meterOf } from "./meters";
import { formatPrice } from "./money";
import { formatDate, today } from "./months";
import css from "./usage.module.css";

/** The first day that the ledger knows. */
const always = "2000-01-01";

export function Prices(): ReactElement {
  const read = useRead(UsageService.method.getPriceBook, {});
  return (
    <Card title="Prices" description="Time in a warm pool, in the queue or in a pause is free. So are calls of the API and the audit log." flush>
      <Loaded read={read}>
        {({ prices, currency }) => (
          <Table
            label="Prices"
            rows={prices}
            rowKey={(price) => price.meter + price.from}
            columns={[
              {
                name: "Meter",
                grow: true,
                cell: (price) => (
                  <Row nowrap>
                    <Swatch tone={meterOf(price.meter).tone} />
                    <span className={css.name}>{meterOf(price.meter).label}</span>
                    <Standing price={price} prices={prices} />
                    <span className={css.aside}>{meterOf(price.meter).counts}</span>
                  </Row>
                ),
              },
              prices.some(({ from }) => from !== always) && { name: "From", cell: ({ from }) => <span className="muted">{from === always ? "The start" : formatDate(from)}</span> },
              {
                name: "Price",
                right: true,
                cell: ({ meter, price, per }) => (
                  <>
                    {formatPrice(price, currency)} <span className="muted">per {formatPer(meterOf(meter), per)}</span>
                  </>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

/** Marks a price that does not hold today. */
function Standing({ price, prices }: { price: Price; prices: Price[] }): ReactElement | false {
  if (price.from > today()) return <Badge tone="accent">Upcoming</Badge>;
  return prices.some(({ meter, from }) => meter === price.meter && from > price.from && from <= today()) && <Badge>Past</Badge>;
}
