import { ConnectorService } from "@gen/tools/v1/connector_pb";
import { SecretService } from "@gen/v1/secret_pb";
import { LockKeyhole, Pencil, Plug, Plus, SearchX, Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";

import { type List, useChange, useList } from "@/api";
import { Button, Card, classes, Confirm, Empty, lacksToolLayer, ListTable, NoToolLayer, Page, Risk, Row, SearchInput, Time, toast, Untrusted, useParam } from "@/ui";

import { SecretDialog } from "./SecretDialog";
import { kindOf, kinds, type Layer, type Stored } from "./secretForm";
import css from "./Secrets.module.css";

type Act = { act: "put"; layer: Layer; stored?: Stored } | { act: "delete"; layer: Layer; stored: Stored };

const layers = {
  sandbox: {
    icon: LockKeyhole,
    title: "For sandboxes",
    about: "Egress adds these to the requests of a rule that names their scope.",
    empty: "No secrets for sandboxes",
    help: "Store a token here and name its scope in a policy. The agent uses it, and never sees it.",
    loss: "Live sandboxes lose it at once, and policies that name its scope are refused.",
  },
  tools: {
    icon: Plug,
    title: "For connector packs",
    about: "The tool layer adds these to its own requests. No sandbox can use them.",
    empty: "No secrets for packs",
    help: "A pack that calls a service, such as GitHub or Slack, needs its token here.",
    loss: "Calls of the packs that use it will fail.",
  },
};

export default function Secrets(): ReactElement {
  const secrets = useList(SecretService.method.listSecrets, { pageSize: 1000 });
  const credentials = useList(ConnectorService.method.listCredentials, { pageSize: 1000 });
  const [search, setSearch] = useParam("q");
  const [open, setOpen] = useState<Act>();
  const close = (): void => setOpen(undefined);
  const add = (
    <Button variant="primary" icon={Plus} onClick={() => setOpen({ act: "put", layer: "sandbox" })}>
      Add secret
    </Button>
  );
  return (
    <Page title="Secrets" description="Credentials that agents use and never see. A value can be replaced, but not read." actions={add}>
      {Boolean(search || secrets.data?.length || credentials.data?.length) && (
        <Row>
          <SearchInput label="Search names, hosts and scopes" value={search} onValue={setSearch} />
        </Row>
      )}
      <LayerCard layer="sandbox" list={secrets} search={search} onAct={setOpen} />
      {lacksToolLayer(credentials.error) ? (
        <Card title={layers.tools.title}>
          <NoToolLayer />
        </Card>
      ) : (
        <LayerCard layer="tools" list={credentials} search={search} onAct={setOpen} />
      )}
      {open?.act === "put" && <SecretDialog layer={open.layer} stored={open.stored} onClose={close} />}
      {open?.act === "delete" && <Deletion layer={open.layer} name={open.stored.name} onClose={close} />}
    </Page>
  );
}

function LayerCard({ layer, list, search, onAct }: { layer: Layer; list: List<Stored>; search: string; onAct: (act: Act) => void }): ReactElement {
  const { icon, title, about, empty, help } = layers[layer];
  const words = search.trim().toLowerCase();
  const found = list.data?.filter(({ name, scope, hosts }) => [name, scope, ...hosts].some((text) => text.toLowerCase().includes(words)));
  const none = words ? (
    <Empty icon={SearchX} title="No secret matches" />
  ) : (
    <Empty icon={icon} title={empty} action={<Button onClick={() => onAct({ act: "put", layer })}>Add one</Button>}>
      {help}
    </Empty>
  );
  return (
    <Card flush title={title} description={about}>
      <ListTable
        label={title}
        list={{ ...list, data: found }}
        empty={none}
        rowKey={({ name }) => name}
        columns={[
          { name: "Name", cell: ({ name }) => <strong className={css.name}>{name}</strong> },
          { name: "Hosts", grow: true, cell: ({ hosts }) => <Untrusted text={hosts.join(", ")} mono cut /> },
          { name: "Scope", wide: true, cell: ({ scope }) => <span className={classes("mono", css.name)}>{scope}</span> },
          { name: "Kind", wide: true, cell: (stored) => kinds.find(([kind]) => kind === kindOf(stored))?.[1] },
          { name: "Risk", cell: ({ risk }) => <Risk risk={risk} /> },
          { name: "Updated", wide: true, cell: ({ updatedAt }) => <Time at={updatedAt} /> },
          {
            name: "",
            cell: (stored) => (
              <Row nowrap gap={1} justify="end">
                <Button variant="quiet" size="small" icon={Pencil} label={`Replace ${stored.name}`} onClick={() => onAct({ act: "put", layer, stored })} />
                <Button variant="quiet" size="small" icon={Trash2} label={`Delete ${stored.name}`} onClick={() => onAct({ act: "delete", layer, stored })} />
              </Row>
            ),
          },
        ]}
      />
    </Card>
  );
}

function Deletion({ layer, name, onClose }: { layer: Layer; name: string; onClose: () => void }): ReactElement {
  const secret = useChange(SecretService.method.deleteSecret);
  const credential = useChange(ConnectorService.method.deleteCredential);
  const confirm = async (): Promise<void> => {
    await (layer === "tools" ? credential : secret).mutateAsync({ name });
    toast(`Deleted ${name}.`);
  };
  return (
    <Confirm title={`Delete ${name}?`} action="Delete secret" typed={name} onConfirm={confirm} onClose={onClose}>
      Its value is erased for good. {layers[layer].loss}
    </Confirm>
  );
}
