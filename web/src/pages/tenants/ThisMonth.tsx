import type { Tenant } from "@gen/v1/tenant_pb";
import { UsageService } from "@gen/v1/usage_pb";
import type { ReactElement } from "react";

import { useRead } from "@/api";
import { Card, Facts, Loaded, Row, Stack } from "@/ui";

import { BudgetUse } from "../usage/Budget";
import { formatQuantity, meterOf } from "../usage/meters";
import { formatMoney, parseMoney, sum } from "../usage/money";
import { Load } from "./badges";
import css from "./tenants.module.css";

export function ThisMonth({ tenant }: { tenant: Tenant }): ReactElement {
  const usage = useRead(UsageService.method.getUsage, { tenant: tenant.name }, { every: 10_000 });
  const budget = tenant.settings?.budget;
  return (
    <>
      <Card title="This month">
        <Loaded read={usage} lines={3}>
          {({ items, currency }) => {
            const spent = sum(items.map((item) => parseMoney(item.cost)));
            const used = items.filter((item) => item.quantity > 0n);
            return (
              <Stack gap={3}>
                <div>
                  <div className={css.spent}>{formatMoney(spent, currency)}</div>
                  <div className="muted small">{budget ? <BudgetUse spent={spent} budget={budget} currency={currency} /> : "With no budget"}</div>
                </div>
                {used.length > 0 && (
                  <Facts
                    items={used.map(({ meter, quantity, cost }) => [
                      meterOf(meter).label,
                      <Row key={meter} justify="space-between">
                        <span>{formatQuantity(meterOf(meter), quantity)}</span>
                        <span className="numeric">{formatMoney(parseMoney(cost), currency)}</span>
                      </Row>,
                    ])}
                  />
                )}
              </Stack>
            );
          }}
        </Loaded>
      </Card>
      <Card title="Live sandboxes">
        <Load tenant={tenant} />
      </Card>
    </>
  );
}
