import { type NamedPolicy, PolicyService } from "@gen/v1/policy_pb";
import { FileCode, SearchX } from "lucide-react";
import type { ReactElement } from "react";
import { Link } from "wouter";

import { useCan, useList } from "@/api";
import { Badge, Card, Empty, ListTable, plural, Row, SearchInput, Time, Untrusted, useParam } from "@/ui";

import { useHasDraft } from "./drafts";
import css from "./PolicyList.module.css";
import { starters } from "./starters";

/** The comment that a policy opens with. */
function summaryOf({ policy }: NamedPolicy): string {
  return /^\s*#+ *(.*)/.exec(policy)?.[1] ?? "";
}

export function PolicyList(): ReactElement {
  const list = useList(PolicyService.method.listPolicies, { pageSize: 1000 }, { on: ["policy"] });
  const mayPut = useCan(PolicyService.method.putPolicy);
  const hasDraft = useHasDraft();
  const [search, setSearch] = useParam("q");
  const words = search.trim().toLowerCase();
  const found = list.data?.filter(({ name, policy }) => name.includes(words) || policy.toLowerCase().includes(words));
  const empty = words ? (
    <Empty icon={SearchX} title="No policy matches">
      The search covers names and text, such as a host or a scope.
    </Empty>
  ) : (
    <Empty icon={FileCode} title="No stored policies">
      A policy says what a task's code can reach. Store one here, and any task can use it by name.
    </Empty>
  );
  return (
    <>
      {(words || Boolean(list.data?.length)) && (
        <Row>
          <SearchInput label="Search names and text" value={search} onValue={setSearch} />
        </Row>
      )}
      <Card flush>
        <ListTable
          label="Policies"
          list={{ ...list, data: found }}
          empty={empty}
          rowKey={({ name }) => name}
          href={({ name }) => `/policies/${name}`}
          columns={[
            { name: "Name", cell: ({ name }) => name },
            {
              name: "About",
              grow: true,
              cell: (policy) => (
                <Row nowrap className="muted">
                  {hasDraft(`policy.${policy.name}`) && <Badge tone="accent">Unsaved</Badge>}
                  <Untrusted text={summaryOf(policy)} cut />
                </Row>
              ),
            },
            { name: "Length", wide: true, right: true, cell: ({ policy }) => plural(policy ? policy.trimEnd().split("\n").length : 0, "line") },
            { name: "Updated", wide: true, right: true, cell: ({ updatedAt }) => <Time at={updatedAt} /> },
          ]}
        />
      </Card>
      {mayPut && list.data && <Starters />}
    </>
  );
}

function Starters(): ReactElement {
  return (
    <section className={css.starters}>
      <h2>Start from an example</h2>
      <ul>
        {starters.map(({ id, icon: Icon, name, about }) => (
          <li key={id}>
            <Link href={`/policies/_new?from=${id}`}>
              <Icon />
              <strong>{name}</strong>
              <span className="muted small">{about}</span>
            </Link>
          </li>
        ))}
      </ul>
    </section>
  );
}
