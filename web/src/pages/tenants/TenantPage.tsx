import { TenantService } from "@gen/v1/tenant_pb";
import type { ReactElement } from "react";

import { useRead } from "@/api";
import { Loaded, Page, Split, Time } from "@/ui";

import { Admins } from "./Admins";
import { TenantState } from "./badges";
import { DeleteTenant } from "./DeleteTenant";
import { SettingsForm } from "./SettingsForm";
import { StoppedNotice, StopSwitch } from "./StopSwitch";
import { ThisMonth } from "./ThisMonth";

/** It holds the operators' keys, and cannot be deleted. */
const operatorsTenant = "default";

export function TenantPage({ name }: { name: string }): ReactElement {
  const read = useRead(TenantService.method.getTenant, { name }, { every: 5000 });
  return (
    <Page
      title={name}
      parents={[{ href: "/tenants", label: "Tenants" }]}
      badges={read.data && <TenantState tenant={read.data} />}
      description={read.data && <>Created <Time at={read.data.createdAt} /></>}
      actions={read.data && <StopSwitch tenant={read.data} />}
    >
      <Loaded read={read} lines={8}>
        {(tenant) => (
          <>
            <StoppedNotice tenant={tenant} />
            <Split
              aside={
                <>
                  <ThisMonth tenant={tenant} />
                  <Admins tenant={name} />
                  {name !== operatorsTenant && <DeleteTenant name={name} />}
                </>
              }
            >
              <SettingsForm tenant={tenant} />
            </Split>
          </>
        )}
      </Loaded>
    </Page>
  );
}
