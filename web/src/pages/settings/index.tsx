import { TenantService } from "@gen/v1/tenant_pb";
import type { ReactElement } from "react";
import { useRoute } from "wouter";

import { tenant as name, useRead } from "@/api";
import { Loaded, Page, Split, Tabs } from "@/ui";

import { SettingsForm } from "../tenants/SettingsForm";
import { StoppedNotice, StopSwitch } from "../tenants/StopSwitch";
import { ThisMonth } from "../tenants/ThisMonth";
import { Webhooks } from "./Webhooks";

const general = { href: "/settings", label: "General" };
const webhooks = { href: "/settings/webhooks", label: "Webhooks" };

export default function Settings(): ReactElement {
  const [onWebhooks] = useRoute(webhooks.href);
  const read = useRead(TenantService.method.getTenant, { name }, { on: ["tenant", "budget", "sandbox"] });
  return (
    <Page title="Settings" description="What holds for every key and sandbox of this tenant." actions={read.data && <StopSwitch tenant={read.data} />}>
      {read.data && <StoppedNotice tenant={read.data} />}
      <Tabs label="Settings" current={(onWebhooks ? webhooks : general).href} tabs={[general, webhooks]} />
      {onWebhooks ? (
        <Webhooks />
      ) : (
        <Loaded read={read} lines={8}>
          {(tenant) => (
            <Split aside={<ThisMonth tenant={tenant} />}>
              <SettingsForm tenant={tenant} />
            </Split>
          )}
        </Loaded>
      )}
    </Page>
  );
}
