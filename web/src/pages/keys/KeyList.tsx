import type { Key } from "@gen/v1/key_pb";
import { Plus, SearchX } from "lucide-react";
import { type ReactElement, useState } from "react";

import { Badge, Button, Card, Empty, Id, ListTable, Page, Row, SearchInput, Segmented, sentence, State, Time, Untrusted, useParam } from "@/ui";

import { Cleared } from "./Cleared";
import css from "./KeyList.module.css";
import { Marks } from "./Marks";
import { NewKey } from "./NewKey";
import { clearanceOf, nameOf, stateOf } from "./standing";
import { useKeyList } from "./useKeyList";

const views = [
  ["current", "Current"],
  ["stopped", "Stopped"],
  ["revoked", "Revoked"],
] as const;

export function KeyList(): ReactElement {
  const keys = useKeyList();
  const [view, setView] = useParam("state", "current");
  const [search, setSearch] = useParam("q");
  const [creating, setCreating] = useState(false);
  const words = search.trim().toLowerCase();
  const inView = (key: Key): boolean => (view === "current" ? !key.revokedAt : stateOf(key) === view);
  const found = keys.data?.filter((key) => inView(key) && [key.name, key.owner, key.role, key.id].some((text) => text.toLowerCase().includes(words)));
  const create = (
    <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
      New key
    </Button>
  );
  return (
    <Page title="Keys" description="Each key acts for this tenant in one role. Glovebox keeps only a hash of its secret." actions={create}>
      <Row>
        <Segmented label="State" value={view} options={views} onValue={setView} />
        <SearchInput label="Search names, owners, roles and ids" value={search} onValue={setSearch} />
      </Row>
      <Card flush>
        <ListTable
          label="Keys"
          list={{ ...keys, data: found }}
          empty={<Empty icon={SearchX} title={words ? "No key matches" : view === "stopped" ? "No key is stopped" : "No key has been revoked"} />}
          rowKey={({ id }) => id}
          href={({ id }) => `/keys/${id}`}
          columns={[
            {
              name: "Name and owner",
              grow: true,
              cell: (key) => (
                <>
                  <Row nowrap>
                    <Untrusted text={nameOf(key)} cut />
                    <Marks of={key} />
                  </Row>
                  <span className={css.owner}>
                    <Untrusted text={key.owner} cut />
                  </span>
                </>
              ),
            },
            { name: "Id", wide: true, cell: ({ id }) => <Id id={id} /> },
            { name: "Role", cell: ({ role, operator }) => (operator ? "Operator" : sentence(role)) },
            { name: "Ceiling", wide: true, cell: ({ ceiling }) => (ceiling === undefined ? <span className="muted">The tenant's</span> : <Badge>Its own</Badge>) },
            { name: "Cleared for", wide: true, cell: (key) => <Cleared labels={clearanceOf(key)} most={2} /> },
            { name: "Created", wide: true, cell: ({ createdAt }) => <Time at={createdAt} /> },
            { name: "State", cell: (key) => <State state={stateOf(key)} /> },
          ]}
        />
      </Card>
      {creating && <NewKey onClose={() => setCreating(false)} />}
    </Page>
  );
}
