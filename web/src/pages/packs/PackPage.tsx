import { Code } from "@connectrpc/connect";
import { type Pack, PackService } from "@gen/tools/v1/pack_pb";
import { BookOpen, Files as FilesIcon, GitCompare, Lock, Play } from "lucide-react";
import type { ReactElement } from "react";

import { codeOf, useIdentity, useRead } from "@/api";
import { Card, Empty, lacksToolLayer, LinkButton, Loaded, Notice, NoToolLayer, Page, Risk, Tabs, Untrusted } from "@/ui";

import { About } from "./About";
import { useAccess } from "./access";
import { Actions } from "./Actions";
import { Changes } from "./Changes";
import { Files } from "./Files";
import { Standing } from "./Standing";
import { TryPack } from "./TryPack";

const parents = [{ href: "/packs", label: "Packs" }];

export function PackPage({ name, tab }: { name: string; tab: string }): ReactElement {
  const read = useRead(PackService.method.getPack, { name });
  if (read.data && !(read.error && codeOf(read.error) === Code.NotFound)) return <Found pack={read.data} tab={tab} />;
  return (
    <Page title="Pack" parents={parents}>
      <Card>{lacksToolLayer(read.error) ? <NoToolLayer /> : <Loaded read={read}>{() => null}</Loaded>}</Card>
    </Page>
  );
}

function Found({ pack, tab }: { pack: Pack; tab: string }): ReactElement {
  const { administers, reviews, calls } = useAccess();
  const changed = pack.state === "changed";
  const newest = useRead(PackService.method.getPack, { name: pack.name, newest: true }, { enabled: changed });
  const home = `/packs/${pack.name}`;
  const tabs = [
    { href: home, label: "Overview", icon: BookOpen, body: <About pack={pack} /> },
    calls && { href: `${home}/try`, label: "Try it", icon: Play, body: <Callable pack={pack} /> },
    reviews && { href: `${home}/files`, label: "Files", icon: FilesIcon, body: <Files pack={pack} /> },
    changed && { href: `${home}/changes`, label: "Changes", icon: GitCompare, body: <Loaded read={newest}>{(next) => <Changes approved={pack} next={next} />}</Loaded> },
  ].filter((each) => each !== false);
  const current = tabs.find(({ href }) => href === `${home}/${tab}`) ?? tabs[0];
  const reviewing = current?.label === "Changes";
  const badges = (
    <>
      <Standing pack={pack} />
      {pack.risk && <Risk risk={pack.risk} />}
    </>
  );
  return (
    <Page
      title={pack.name}
      parents={parents}
      badges={badges}
      description={pack.title && <Untrusted text={pack.title} />}
      actions={administers && <Actions pack={pack} candidate={!changed ? pack : reviewing ? newest.data : undefined} />}
    >
      {changed && !reviewing && (
        <Notice tone="warn" title="A newer version waits for approval" action={<LinkButton href={`${home}/changes`}>Review changes</LinkButton>}>
          Agents keep the approved version, shown here, until an admin approves the new one.
        </Notice>
      )}
      <Tabs label="Pack" current={current?.href ?? home} tabs={tabs} />
      {current?.body}
    </Page>
  );
}

function Callable({ pack }: { pack: Pack }): ReactElement {
  const { keyId } = useIdentity();
  const keyIds = pack.approval?.terms?.keyIds ?? [];
  const unapproved = pack.state === "unapproved";
  if (!unapproved && (keyIds.length === 0 || keyIds.includes(keyId))) return <TryPack pack={pack} />;
  return (
    <Card>
      <Empty icon={Lock} title={unapproved ? "This pack is not approved" : "It is not approved for your key"}>
        {unapproved ? "No key can call it before then, not even an admin's." : "Add your key to its terms to try it."}
      </Empty>
    </Card>
  );
}
