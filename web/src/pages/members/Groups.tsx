import { type Group, MemberService } from "@gen/v1/console_pb";
import { Pencil, Trash2, Users } from "lucide-react";
import { type ReactElement, useState } from "react";

import { type List, useChange, useIdentity } from "@/api";
import { Button, Card, Confirm, count, Empty, ListTable, Row, sentence, Stack, Time, toast, Untrusted } from "@/ui";

import { Cleared } from "../keys/Cleared";
import { GroupDialog } from "./GroupDialog";
import { OwnGroup } from "./OwnGroup";
import { useMembers } from "./useMembers";

export function Groups({ list, onMap }: { list: List<Group>; onMap: () => void }): ReactElement {
  const { keyId } = useIdentity();
  const members = useMembers().data;
  const [open, setOpen] = useState<{ act: "change" | "remove"; group: Group }>();
  const remove = useChange(MemberService.method.deleteGroup);
  const close = (): void => setOpen(undefined);
  const own = open?.group.role === "admin" && members?.some((member) => member.keyId === keyId && member.groups.includes(open.group.name));
  const none = (
    <Empty icon={Users} title="No group has a role yet" action={<Button onClick={onMap}>Map one</Button>}>
      Give one of your provider's groups a role, and its people can sign in to this tenant.
    </Empty>
  );
  return (
    <Card flush title="Groups" description="Somebody in several gets the first of admin, approver, runner and auditor.">
      <ListTable
        label="Groups"
        list={list}
        empty={none}
        rowKey={({ name }) => name}
        columns={[
          { name: "Group", grow: true, cell: ({ name }) => <strong><Untrusted text={name} cut /></strong> },
          { name: "Role", cell: ({ role }) => sentence(role) },
          { name: "Cleared for", wide: true, cell: ({ role, cleared }) => <Cleared labels={role === "admin" ? ["*"] : cleared} most={3} /> },
          { name: "Members", wide: true, right: true, cell: ({ name }) => members && count(members.filter(({ groups }) => groups.includes(name)).length) },
          { name: "Updated", wide: true, cell: ({ updatedAt }) => <Time at={updatedAt} /> },
          {
            name: "",
            cell: (group) => (
              <Row nowrap gap={1} justify="end">
                <Button variant="quiet" size="small" icon={Pencil} label={`Change ${group.name}`} onClick={() => setOpen({ act: "change", group })} />
                <Button variant="quiet" size="small" icon={Trash2} label={`Remove ${group.name}`} onClick={() => setOpen({ act: "remove", group })} />
              </Row>
            ),
          },
        ]}
      />
      {open?.act === "change" && <GroupDialog group={open.group} own={own} onClose={close} />}
      {open?.act === "remove" && (
        <Confirm title="Remove this group's role?" action="Remove role" onClose={close} onConfirm={() => remove.mutateAsync({ name: open.group.name }).then(() => toast("Removed the group's role."))}>
          <Stack gap={3}>
            <p>
              The people in <strong><Untrusted text={open.group.name} /></strong> lose the role {open.group.role} at once. Those who have no other are signed out.
            </p>
            {own && <OwnGroup />}
          </Stack>
        </Confirm>
      )}
    </Card>
  );
}
