import { type Group, MemberService } from "@gen/v1/console_pb";
import { type ReactElement, useState } from "react";

import { useChange } from "@/api";
import { Field, FormDialog, Input, namesIn, toast } from "@/ui";

import { ClearedField } from "../keys/Cleared";
import { RoleChoice } from "../keys/RoleChoice";
import { isRole, type Role } from "../keys/roles";
import { OwnGroup } from "./OwnGroup";

interface Props {
  /** The group to change. Without it, a new one is mapped. */
  group?: Group;
  /** The names that a put would replace without asking. */
  taken?: string[];
  /** Whether it makes the person who is signed in an admin. */
  own?: boolean;
  onClose: () => void;
}

export function GroupDialog({ group, taken, own, onClose }: Props): ReactElement {
  const [typed, setName] = useState("");
  const [role, setRole] = useState<Role>(group && isRole(group.role) ? group.role : "approver");
  const [cleared, setCleared] = useState(group?.cleared.join(", ") ?? "");
  const put = useChange(MemberService.method.putGroup);
  const name = group?.name ?? typed.trim();
  const twice = put.isIdle && taken?.includes(name);
  const submit = async (): Promise<void> => {
    await put.mutateAsync({ name, role, cleared: role === "admin" ? [] : namesIn(cleared) });
    toast(group ? "Changed the group." : "Mapped the group.");
  };
  return (
    <FormDialog
      wide
      title={group ? "Change a group's role" : "Map a group to a role"}
      description={group ? "This holds at once, also for those who are signed in." : "It counts from each person's next sign-in."}
      action={group ? "Save" : "Map group"}
      disabled={twice}
      onSubmit={submit}
      onClose={onClose}
    >
      <Field label="Group" hint="Exactly as your identity provider names it." error={twice && "This group has a role. Change it from the list."}>
        <Input mono required readOnly={Boolean(group)} maxLength={256} placeholder="on-call" value={group?.name ?? typed} onValue={(text) => (setName(text), put.reset())} />
      </Field>
      <RoleChoice among={["auditor", "runner", "approver", "admin"]} value={role} onValue={setRole} />
      {role !== "admin" && <ClearedField value={cleared} onValue={setCleared} />}
      {own && role !== "admin" && <OwnGroup />}
    </FormDialog>
  );
}
