import type { Key } from "@gen/v1/key_pb";
import { ScrollText, SearchX } from "lucide-react";
import type { ReactElement } from "react";
import { Link } from "wouter";

import { Card, CodeBlock, Empty, Facts, Id, LinkButton, Loaded, Notice, Page, sentence, Split, State, Time, Untrusted } from "@/ui";

import { Brakes, Resume } from "./Brakes";
import { Cleared } from "./Cleared";
import { Marks } from "./Marks";
import { isRole, roles } from "./roles";
import { clearanceOf, nameOf, stateOf } from "./standing";
import { useKeyList } from "./useKeyList";

const parents = [{ href: "/keys", label: "Keys" }];

export function KeyPage({ id }: { id: string }): ReactElement {
  const keys = useKeyList();
  const key = keys.data?.find((each) => each.id === id);
  if (!key) {
    return (
      <Page title="Key" parents={parents}>
        <Card>
          <Loaded read={keys}>{() => <Empty icon={SearchX} title="This tenant has no such key" />}</Loaded>
        </Card>
      </Page>
    );
  }
  const badges = (
    <>
      <State state={stateOf(key)} />
      <Marks of={key} />
    </>
  );
  const entries = (
    <LinkButton href={`/audit?key=${key.id}`} icon={ScrollText}>
      Audit entries
    </LinkButton>
  );
  return (
    <Page title={nameOf(key)} heading={<Untrusted text={nameOf(key)} />} badges={badges} parents={parents} actions={entries}>
      {stateOf(key) === "stopped" && <Resume of={key} />}
      {key.revokedAt && (
        <Notice title={<>Revoked <Time at={key.revokedAt} /></>}>It opens nothing any more. Its entries stay in the audit log.</Notice>
      )}
      <Split aside={<Brakes of={key} />}>
        <Details of={key} />
        {key.ceiling !== undefined && (
          <Card title="Ceiling" description="Its policies must fit this as well as the tenant's.">
            {key.ceiling.trim() ? <CodeBlock label="Ceiling" text={key.ceiling} copy /> : <p className="muted small">It is empty, and so allows no network.</p>}
          </Card>
        )}
      </Split>
    </Page>
  );
}

function Details({ of: key }: { of: Key }): ReactElement {
  const meaning = key.operator ? "An admin who also manages tenants and hosts." : isRole(key.role) && roles[key.role];
  return (
    <Card title="Details">
      <Facts
        items={[
          ["Id", <Id id={key.id} whole copy />],
          ["Owner", key.owner && <Untrusted text={key.owner} />],
          ["Role", <>{key.operator ? "Operator" : sentence(key.role)} <p className="muted">{meaning}</p></>],
          ["Ceiling", key.ceiling === undefined ? "The tenant's" : "Its own. It acts only on its own tasks, and administers nothing."],
          ["Cleared for", <Cleared labels={clearanceOf(key)} />],
          ["Secret", key.memberId && <>None. <Link href={`/members?q=${key.memberId}`}>Its member</Link> signs in through the identity provider.</>],
          ["Created", <Time at={key.createdAt} as="date" />],
        ]}
      />
    </Card>
  );
}
