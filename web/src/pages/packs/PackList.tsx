import { type Pack, PackService } from "@gen/tools/v1/pack_pb";
import { Blocks, SearchX } from "lucide-react";
import type { ReactElement } from "react";

import { useWhole } from "@/api";
import { Card, Empty, lacksToolLayer, ListTable, NoToolLayer, Page, Risk, Row, SearchInput, Segmented, Untrusted, useParam } from "@/ui";

import { useAccess } from "./access";
import css from "./packs.module.css";
import { Standing } from "./Standing";
import { isolationOf, kindOf } from "./words";

const views: [value: string, label: string, states: string[]][] = [
  ["all", "All", ["approved", "changed", "unapproved"]],
  ["approved", "Approved", ["approved", "changed"]],
  ["changed", "Changed", ["changed"]],
  ["unapproved", "Not approved", ["unapproved"]],
];

/** What waits for an admin comes first, then what is in use. */
const rank = ({ state, builtIn }: Pack): number => (state === "changed" ? 0 : state === "approved" ? 2 : builtIn ? 3 : 1);

export function PackList(): ReactElement {
  const { reviews } = useAccess();
  const packs = useWhole(PackService.method.listPacks, { all: reviews });
  const [view, setView] = useParam("state", "all");
  const [search, setSearch] = useParam("q");
  const words = search.toLowerCase().split(/\s+/);
  const states = reviews ? views.find(([value]) => value === view)?.[2] : undefined;
  const matches = (pack: Pack): boolean => words.every((word) => [pack.name, pack.title, pack.family, pack.description].some((text) => text.toLowerCase().includes(word)));
  const found = packs.data?.filter((pack) => (states?.includes(pack.state) ?? true) && matches(pack)).sort((a, b) => rank(a) - rank(b));
  const none = packs.data?.length ? (
    <Empty icon={SearchX} title="No pack matches" />
  ) : (
    <Empty icon={Blocks} title="No pack is approved for your key">
      An admin approves each pack before a key can see or call it.
    </Empty>
  );
  return (
    <Page title="Packs" description="The tools that agents call over MCP. A key gets only those that an admin has approved.">
      {lacksToolLayer(packs.error) ? (
        <Card>
          <NoToolLayer />
        </Card>
      ) : (
        <>
          <Row>
            {reviews && <Segmented label="State" value={view} options={views.map(([value, label]) => [value, label])} onValue={setView} />}
            <SearchInput label="Search packs" value={search} onValue={setSearch} />
          </Row>
          <Card flush>
            <ListTable
              label="Packs"
              list={{ ...packs, data: found }}
              empty={none}
              rowKey={({ name }) => name}
              href={({ name }) => `/packs/${name}`}
              columns={[
                {
                  name: "Pack",
                  grow: true,
                  cell: ({ name, description }) => (
                    <>
                      <Untrusted text={name} cut />
                      <span className={css.summary}>
                        <Untrusted text={description.trim().replace(/\s+/g, " ")} cut />
                      </span>
                    </>
                  ),
                },
                { name: "Kind", wide: true, cell: kindOf },
                { name: "Isolation", wide: true, cell: (pack) => <span className={pack.isolation ? undefined : "muted"}>{isolationOf(pack)}</span> },
                { name: "Risk", cell: ({ risk }) => risk && <Risk risk={risk} /> },
                { name: "State", cell: (pack) => <Standing pack={pack} /> },
              ]}
            />
          </Card>
          {reviews && (
            <p className="muted small">
              To add your own, start one with <code>glovebox pack new NAME</code> and send it with <code>glovebox pack add NAME</code>.
            </p>
          )}
        </>
      )}
    </Page>
  );
}
