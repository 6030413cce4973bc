import { MemberService } from "@gen/v1/console_pb";
import { Plus } from "lucide-react";
import { type ReactElement, useState } from "react";

import { useList, useSettings } from "@/api";
import { Button, Page } from "@/ui";

import { GroupDialog } from "./GroupDialog";
import { Groups } from "./Groups";
import { People } from "./People";
import { SetUp } from "./SetUp";

export default function Members(): ReactElement {
  const settings = useSettings();
  const groups = useList(MemberService.method.listGroups, {});
  const [mapping, setMapping] = useState(false);
  const map = (
    <Button variant="primary" icon={Plus} disabled={!groups.data} onClick={() => setMapping(true)}>
      Map group
    </Button>
  );
  return (
    <Page title="Members" description="People who sign in through your identity provider. Their groups give them a role." actions={map}>
      {settings.data?.oidc === false && <SetUp />}
      <Groups list={groups} onMap={() => setMapping(true)} />
      <People />
      {mapping && <GroupDialog taken={groups.data?.map(({ name }) => name)} onClose={() => setMapping(false)} />}
    </Page>
  );
}
