import { MemberService } from "@gen/v1/console_pb";
import { KeyService } from "@gen/v1/key_pb";
import { type ReactElement, useState } from "react";

import { useChange } from "@/api";
import { Field, FormDialog, Input, Segmented, ShownOnce, toast } from "@/ui";

/** Lets somebody into a tenant as its admin: by a key, or by a group at the identity provider. */
export function AddAdmin({ tenant, first, onClose }: { tenant: string; first?: boolean; onClose: () => void }): ReactElement {
  const [by, setBy] = useState<"key" | "group">("key");
  const [owner, setOwner] = useState("");
  const [group, setGroup] = useState("");
  const createKey = useChange(KeyService.method.createKey);
  const putGroup = useChange(MemberService.method.putGroup);
  if (createKey.data?.key) {
    return (
      <ShownOnce title={`The admin's key for ${tenant}`} noun="key" secret={createKey.data.key} onClose={onClose}>
        With it in <code>GLOVEBOX_KEY</code>, <code>glovebox console</code> prints a link that signs its owner in.
      </ShownOnce>
    );
  }
  const submit = async (): Promise<unknown> => {
    if (by === "key") return createKey.mutateAsync({ tenant, role: "admin", name: "admin", owner });
    await putGroup.mutateAsync({ tenant, name: group, role: "admin" });
    return toast(`The group's members are admins of ${tenant}.`);
  };
  return (
    <FormDialog
      title={first ? `Give ${tenant} its first admin` : `Add an admin to ${tenant}`}
      description={first ? "The tenant is made. You can also do this later, from its page." : undefined}
      action={by === "key" ? "Create key" : "Map group"}
      stay={by === "key"}
      disabled={!(by === "key" ? owner : group).trim()}
      onClose={onClose}
      onSubmit={submit}
    >
      <div>
        <Segmented label="Sign-in" value={by} onValue={setBy} options={[["key", "By key"], ["group", "By single sign-on"]]} />
      </div>
      {by === "key" ? (
        <Field label="Owner" hint="The person who gets the key. Under the two-person rule, nobody approves what their own keys ask for.">
          <Input value={owner} onValue={setOwner} maxLength={200} placeholder="admin@corp.example" />
        </Field>
      ) : (
        <Field label="Group" hint="Exactly as your identity provider names it. It takes effect where the instance has OpenID Connect.">
          <Input mono value={group} onValue={setGroup} maxLength={256} placeholder={`${tenant}-admins`} />
        </Field>
      )}
    </FormDialog>
  );
}
