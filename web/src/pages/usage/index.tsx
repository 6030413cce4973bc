import { TenantService } from "@gen/v1/tenant_pb";
import { UsageService } from "@gen/v1/usage_pb";
import type { ReactElement } from "react";
import { Redirect, Route, Switch, useLocation } from "wouter";

import { useCan, useIdentity, useRead } from "@/api";
import { Notice, Page, Tabs, Untrusted, useParam } from "@/ui";

import { BudgetNotice } from "./Budget";
import { Invoice } from "./Invoice";
import { MonthPicker } from "./MonthPicker";
import { formatMonth, isMonth, thisMonth } from "./months";
import { Prices } from "./Prices";
import { Spend } from "./Spend";

export default function Usage(): ReactElement {
  const [path] = useLocation();
  const audits = useCan(UsageService.method.getInvoice);
  const tenant = useRead(TenantService.method.getTenant, { name: useIdentity().tenant }).data;
  const [asked, setMonth] = useParam("month", thisMonth());
  const month = isMonth(asked) ? asked : thisMonth();
  const query = month === thisMonth() ? "" : `?month=${month}`;
  return (
    <Page
      title="Usage"
      description={`What ${audits ? "this tenant" : "your key"} has used, and what it costs. Days are in UTC.`}
      actions={path !== "/usage/prices" && <MonthPicker month={month} onMonth={setMonth} />}
    >
      <Tabs
        label="Usage"
        current={path + query}
        tabs={[
          { href: `/usage${query}`, label: "Spend" },
          audits && { href: `/usage/invoice${query}`, label: "Invoice" },
          { href: `/usage/prices${query}`, label: "Prices" },
        ]}
      />
      {asked !== month && (
        <Notice tone="warn">
          The address asks for “<Untrusted text={asked.slice(0, 40)} />”, which is no month such as {month}. This is {formatMonth(month)}.
        </Notice>
      )}
      <Switch>
        <Route path="/usage">
          <BudgetNotice tenant={tenant} />
          <Spend month={month} budget={tenant?.settings?.budget} />
        </Route>
        {audits && (
          <Route path="/usage/invoice">
            <Invoice month={month} />
          </Route>
        )}
        <Route path="/usage/prices">
          <Prices />
        </Route>
        <Redirect to={`/usage${query}`} replace />
      </Switch>
    </Page>
  );
}
