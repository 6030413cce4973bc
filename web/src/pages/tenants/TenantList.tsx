import { type Tenant, TenantService } from "@gen/v1/tenant_pb";
import { UsageService } from "@gen/v1/usage_pb";
import { Plus, SearchX } from "lucide-react";
import { type ReactElement, useEffect, useState } from "react";

import { useList, useRead } from "@/api";
import { Button, Card, Empty, ListTable, Page, Row, SearchInput, Segmented, Time, useParam } from "@/ui";

import { formatMoney, parseMoney } from "../usage/money";
import { Load, TenantState } from "./badges";
import { NewTenant } from "./NewTenant";

const filters: Record<string, (tenant: Tenant) => boolean> = {
  stopped: (tenant) => tenant.stoppedAt !== undefined,
  budget: (tenant) => !["", "ok"].includes(tenant.budgetState),
};

export function TenantList(): ReactElement {
  const [query, setQuery] = useParam("q");
  const [show, setShow] = useParam("show", "all");
  const [creating, setCreating] = useState(false);
  // Other tenants' events do not reach this one.
  const tenants = useList(TenantService.method.listTenants, {}, { every: 5000 });
  const currency = useRead(UsageService.method.getPriceBook, {}).data?.currency;
  const filter = Object.hasOwn(filters, show) ? filters[show] : undefined;
  const rows = tenants.data?.filter((tenant) => tenant.name.includes(query.trim().toLowerCase()) && (filter?.(tenant) ?? true));

  // The API has no search, so one reads every page.
  const more = (query || filter) && !tenants.loadingMore && !tenants.error ? tenants.more : undefined;
  useEffect(() => more?.(), [more]);

  const budget = (tenant: Tenant): ReactElement => {
    const amount = tenant.settings?.budget;
    if (!amount) return <span className="muted">None</span>;
    return <span className="numeric">{currency ? formatMoney(parseMoney(amount), currency) : amount}</span>;
  };
  return (
    <Page
      title="Tenants"
      description="Each has its own keys, policies, quotas and bill, and sees nothing of another."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
          New tenant
        </Button>
      }
    >
      <Row>
        <Segmented label="Show" value={show} onValue={setShow} options={[["all", "All"], ["budget", "Near or over budget"], ["stopped", "Stopped"]]} />
        <SearchInput label="Search tenants" value={query} onValue={setQuery} />
      </Row>
      <Card flush>
        <ListTable
          label="Tenants"
          list={{ ...tenants, data: rows }}
          rowKey={(tenant) => tenant.name}
          href={(tenant) => `/tenants/${tenant.name}`}
          columns={[
            { name: "Tenant", grow: true, cell: (tenant) => tenant.name },
            { name: "State", cell: (tenant) => <TenantState tenant={tenant} /> },
            { name: "Sandboxes", cell: (tenant) => <Load tenant={tenant} /> },
            { name: "Monthly budget", wide: true, right: true, cell: budget },
            { name: "Least isolation", wide: true, cell: (tenant) => tenant.settings?.minIsolation },
            { name: "Created", wide: true, right: true, cell: (tenant) => <span className="muted"><Time at={tenant.createdAt} /></span> },
          ]}
          empty={<Empty icon={SearchX} title="No tenant matches" />}
        />
      </Card>
      {creating && <NewTenant onClose={() => setCreating(false)} />}
    </Page>
  );
}
