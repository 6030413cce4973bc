import { UsageService } from "@gen/v1/usage_pb";
import { Download, ReceiptText } from "lucide-react";
import { type ReactElement, useState } from "react";

import { download, useIdentity, useRead } from "@/api";
import { Button, Card, count, Empty, Loaded, plural, shortId, Table, toastError, Untrusted } from "@/ui";

import { formatPer, formatQuantity, meterOf } from "./meters";
import { formatExact, formatPrice, parseMoney } from "./money";
import { formatDate, formatMonth, thisMonth } from "./months";
import css from "./usage.module.css";
import { freshness } from "./useDays";

export function Invoice({ month }: { month: string }): ReactElement {
  const { tenant } = useIdentity();
  const read = useRead(UsageService.method.getInvoice, { month }, freshness(month));
  const [downloading, setDownloading] = useState(false);
  const save = (): void => {
    setDownloading(true);
    download(`invoice-${tenant}-${month}.csv`, `/v1/invoice.csv?month=${month}`)
      .catch(toastError)
      .finally(() => setDownloading(false));
  };
  return (
    <Card
      title={formatMonth(month)}
      description={month === thisMonth() ? "The month so far." : "Late reports of usage are still added."}
      actions={
        <Button icon={Download} busy={downloading} onClick={save}>
          Download CSV
        </Button>
      }
      flush
    >
      <Loaded read={read}>
        {({ lines, currency, total, logSize }) =>
          lines.length === 0 ? (
            <Empty icon={ReceiptText} title="Nothing to bill">
              Nothing was used in {formatMonth(month)}.
            </Empty>
          ) : (
            <>
              <Table
                label="Invoice"
                rows={lines}
                rowKey={(line) => [line.keyId, line.meter, line.pricedFrom].join()}
                columns={[
                  {
                    name: "Key",
                    grow: true,
                    cell: ({ keyId, keyName }) => (
                      <span className={keyId ? css.name : "muted"} title={keyId}>
                        <Untrusted text={keyName || shortId(keyId) || "No key"} cut />
                      </span>
                    ),
                  },
                  { name: "Meter", cell: (line) => meterOf(line.meter).label },
                  { name: "Used", right: true, wide: true, cell: (line) => <span title={`${count(line.quantity)} ${line.meter}`}>{formatQuantity(meterOf(line.meter), line.quantity)}</span> },
                  {
                    name: "Price",
                    right: true,
                    wide: true,
                    cell: ({ meter, price, per, pricedFrom }) => (
                      <span className="muted">
                        {pricedFrom ? `${formatPrice(price, currency)} per ${formatPer(meterOf(meter), per)}` : "Free"}
                        {pricedFrom.startsWith(month) && `, from ${formatDate(pricedFrom)}`}
                      </span>
                    ),
                  },
                  { name: "Amount", right: true, cell: (line) => formatExact(parseMoney(line.amount), currency) },
                ]}
              />
              <div className={css.total}>
                <span className="muted small">As of {plural(logSize, "entry", "entries")} in the audit log</span>
                <strong className="numeric">
                  <span>Total</span> {formatExact(parseMoney(total), currency)}
                </strong>
              </div>
            </>
          )
        }
      </Loaded>
    </Card>
  );
}
