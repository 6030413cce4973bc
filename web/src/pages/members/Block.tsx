import { type Member, MemberService } from "@gen/v1/console_pb";
import type { ReactElement } from "react";
import { Link } from "wouter";

import { useChange } from "@/api";
import { Confirm, Notice, plural, Stack, toast, Untrusted } from "@/ui";

import { useKeyList } from "../keys/useKeyList";

export function Block({ member, onClose }: { member: Member; onClose: () => void }): ReactElement {
  const block = useChange(MemberService.method.blockMember);
  const kept = useKeyList().data?.filter((key) => key.owner === member.owner && !key.memberId && !key.revokedAt).length ?? 0;
  return (
    <Confirm title="Block this member?" action="Block member" onClose={onClose} onConfirm={() => block.mutateAsync({ id: member.id }).then(() => toast("They are signed out and blocked."))}>
      <Stack gap={3}>
        <p>
          <strong><Untrusted text={member.owner} /></strong> is signed out of this tenant at once, and stays out whatever their groups are. Their tasks' grants are voided.
        </p>
        {kept > 0 && (
          <Notice tone="warn" title={`They own ${plural(kept, "key")} that will keep working`}>
            <p>
              A block revokes only their sign-in. <Link href={`/keys?${new URLSearchParams({ q: member.owner })}`}>Review their keys</Link>
            </p>
          </Notice>
        )}
      </Stack>
    </Confirm>
  );
}
