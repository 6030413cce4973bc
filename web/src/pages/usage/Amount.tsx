import type { ReactElement } from "react";

import { formatExact, formatMoney, type Micros } from "./money";

/** An amount as a person reads it. Its title has every place. */
export function Amount({ amount, currency }: { amount: Micros; currency: string }): ReactElement {
  return (
    <span className={amount > 0n ? undefined : "muted"} title={formatExact(amount, currency)}>
      {formatMoney(amount, currency)}
    </span>
  );
}
