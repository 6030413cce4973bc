import { RuleService } from "@gen/v1/approval_pb";
import { PolicyService } from "@gen/v1/policy_pb";
import { Plus } from "lucide-react";
import type { ReactElement } from "react";
import { useRoute } from "wouter";

import { useCan } from "@/api";
import { LinkButton, Page, Tabs, useParam } from "@/ui";

import { NewPolicy } from "./NewPolicy";
import { PolicyList } from "./PolicyList";
import { PolicyPage } from "./PolicyPage";
import { StandingRules, TenantSetting } from "./TenantSheets";
import { ceiling, rego, standing } from "./tenantTexts";

export default function Policies(): ReactElement {
  const name = useRoute("/policies/:name")[1]?.name;
  // No policy's name starts with an underscore.
  if (name === "_new") return <NewPolicy />;
  return name ? <PolicyPage key={name} name={name} /> : <Overview />;
}

function Overview(): ReactElement {
  const [asked] = useParam("tab");
  const mayPut = useCan(PolicyService.method.putPolicy);
  const texts = useCan(RuleService.method.getRules) ? [ceiling, rego, standing] : [ceiling, rego];
  const text = texts.find(({ kind }) => kind === asked);
  const actions = mayPut && (
    <LinkButton variant={text ? "default" : "primary"} icon={Plus} href="/policies/_new">
      New policy
    </LinkButton>
  );
  return (
    <Page title="Policies" description="What each task's code can reach, and the bounds on them all." actions={actions}>
      <Tabs
        label="Kinds of rule"
        current={text ? `/policies?tab=${text.kind}` : "/policies"}
        tabs={[{ href: "/policies", label: "Stored" }, ...texts.map(({ kind, name }) => ({ href: `/policies?tab=${kind}`, label: name }))]}
      />
      {!text ? <PolicyList /> : text.kind === "rules" ? <StandingRules /> : <TenantSetting key={text.kind} text={text} field={text.kind} />}
    </Page>
  );
}
