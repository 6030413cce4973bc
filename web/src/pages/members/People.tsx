import { type Member, MemberService } from "@gen/v1/console_pb";
import { ScrollText, SearchX, UserRound } from "lucide-react";
import { type ReactElement, useState } from "react";

import { useChange, useIdentity } from "@/api";
import { Badge, Button, Card, Empty, LinkButton, ListTable, Row, SearchInput, sentence, State, Time, toast, toastError, Untrusted, useParam } from "@/ui";

import { Block } from "./Block";
import { useMembers } from "./useMembers";

export function People(): ReactElement {
  const { keyId } = useIdentity();
  const members = useMembers();
  const [search, setSearch] = useParam("q");
  const [blocking, setBlocking] = useState<Member>();
  const unblock = useChange(MemberService.method.unblockMember);
  const words = search.trim().toLowerCase();
  const found = members.data?.filter(({ id, name, owner, role, groups }) => [id, name, owner, role, ...groups].some((text) => text.toLowerCase().includes(words)));
  const none = words ? (
    <Empty icon={SearchX} title="No member matches" />
  ) : (
    <Empty icon={UserRound} title="Nobody has signed in yet">
      People appear here after their first sign-in. They need no invitation.
    </Empty>
  );
  const act = (member: Member): ReactElement =>
    member.blockedAt ? (
      <Button size="small" onClick={() => void unblock.mutateAsync({ id: member.id }).then(() => toast("They can sign in again."), toastError)}>
        Unblock
      </Button>
    ) : (
      <Button size="small" disabled={member.keyId === keyId} onClick={() => setBlocking(member)}>
        Block
      </Button>
    );
  return (
    <Card flush title="People" actions={Boolean(search || members.data?.length) && <SearchInput label="Search people" value={search} onValue={setSearch} />}>
      <ListTable
        label="People"
        list={{ ...members, data: found }}
        empty={none}
        rowKey={({ id }) => id}
        columns={[
          {
            name: "Person",
            grow: true,
            cell: (member) => (
              <>
                <Row nowrap>
                  <Untrusted text={member.owner} cut />
                  {member.keyId === keyId && <Badge tone="accent">You</Badge>}
                </Row>
                <span className="muted">
                  <Untrusted text={[member.name !== member.owner && member.name, member.groups.join(", ")].filter(Boolean).join(" · ")} cut />
                </span>
              </>
            ),
          },
          { name: "Role", cell: ({ role, blockedAt }) => (blockedAt ? <State state="blocked" /> : role ? sentence(role) : <span className="muted">No role</span>) },
          { name: "Last sign-in", wide: true, cell: ({ signedInAt }) => <Time at={signedInAt} /> },
          {
            name: "",
            cell: (member) => (
              <Row nowrap gap={1} justify="end">
                {member.keyId && <LinkButton variant="quiet" size="small" icon={ScrollText} label={`Audit entries of ${member.owner}`} href={`/audit?key=${member.keyId}`} />}
                {act(member)}
              </Row>
            ),
          },
        ]}
      />
      {blocking && <Block member={blocking} onClose={() => setBlocking(undefined)} />}
    </Card>
  );
}
