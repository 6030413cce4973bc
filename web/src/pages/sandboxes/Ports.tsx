import { type Preview, PortService } from "@gen/v1/port_pb";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import { useQuery } from "@tanstack/react-query";
import { ExternalLink, Globe, Plug, Plus, RefreshCw, Trash2 } from "lucide-react";
import { type ReactElement, useState } from "react";

import { call, useChange, useList } from "@/api";
import { Button, Card, CodeBlock, type Column, Confirm, CopyButton, Dialog, Empty, Field, FormDialog, Grid, Input, ListTable, Notice, Row, Select, Time, toast, Untrusted } from "@/ui";

import type { Access } from "./access";
import { dozes, mustBeAwake } from "./awake";
import { Unusable, Withheld } from "./Unusable";
import { lifetimes } from "./words";

/** The URLs of the previews that this page has made. Each holds a token, so they are kept in memory alone. */
const urls = new Map<string, string>();

function open(url: string): void {
  window.open(url, "_blank", "noopener,noreferrer");
}

export function Ports({ sandbox, access }: { sandbox: Sandbox; access: Access }): ReactElement {
  const previews = useList(PortService.method.listPreviews, { sandboxId: sandbox.id }, { every: 15_000, on: ["preview", "sandbox"] });
  const remove = useChange(PortService.method.deletePreview);
  const [port, setPort] = useState<string>();
  const [doomed, setDoomed] = useState<Preview>();
  const usable = access.acts && !access.withheld && sandbox.state === "running";

  const columns: (Column<Preview> | false)[] = [
    { name: "Port", cell: (preview) => <strong className="mono">{preview.port}</strong> },
    { name: "Origin", grow: true, cell: ({ origin }) => <Untrusted text={origin} cut mono /> },
    { name: "Expires", wide: true, right: true, cell: ({ expiresAt }) => <span className="muted">in <Time at={expiresAt} as="left" /></span> },
    access.acts && { name: "", cell: (preview) => <PreviewActions preview={preview} onDelete={() => setDoomed(preview)} /> },
  ];
  const noPreviews = <Empty icon={Globe} title="No previews">A preview shows a server in the sandbox to whoever has its URL.</Empty>;
  return (
    <>
      {usable && <Listening sandbox={sandbox} onPreview={(number) => setPort(String(number))} />}
      {access.acts && !usable && (
        <Card flush title="Listening">{access.withheld ? <Withheld access={access} what="What listens" /> : <Unusable sandbox={sandbox} what="reach its ports" />}</Card>
      )}
      <Card flush title="Previews" description="Private URLs that expire." actions={usable && <Button icon={Plus} onClick={() => setPort("")}>New preview</Button>}>
        <ListTable label="Previews" list={previews} columns={columns} rowKey={({ id }) => id} empty={noPreviews} />
      </Card>
      {port !== undefined && <CreatePreview sandbox={sandbox} access={access} port={port} onClose={() => setPort(undefined)} />}
      {doomed && (
        <Confirm title={`Delete the preview of port ${doomed.port}?`} action="Delete preview" onClose={() => setDoomed(undefined)} onConfirm={() => remove.mutateAsync({ id: doomed.id }).then(() => toast("Preview deleted"))}>
          Its URL stops working, and its open connections are cut.
        </Confirm>
      )}
    </>
  );
}

function Listening({ sandbox, onPreview }: { sandbox: Sandbox; onPreview: (port: number) => void }): ReactElement {
  const ports = useQuery({
    queryKey: ["ports", sandbox.id],
    refetchInterval: !dozes(sandbox) && 3000,
    queryFn: async ({ signal }) => {
      await mustBeAwake(sandbox, signal);
      return (await call(PortService.method.listPorts, { sandboxId: sandbox.id }, { signal })).items;
    },
  });
  const columns: Column<number>[] = [
    { name: "Port", cell: (port) => <strong className="mono">{port}</strong> },
    { name: "Forward it to your machine", grow: true, wide: true, cell: (port) => <Forward command={`glovebox sandbox port ${sandbox.id} ${port}`} /> },
    { name: "", cell: (port) => <Button size="small" icon={Globe} aria-label={`Preview port ${port}`} onClick={() => onPreview(port)}>Preview</Button> },
  ];
  const refresh = dozes(sandbox) && <Button variant="quiet" icon={RefreshCw} label="Refresh" onClick={() => void ports.refetch()} />;
  const empty = <Empty icon={Plug} title="Nothing is listening">Start a server, such as <code>python3 -m http.server</code>, and its port shows here.</Empty>;
  return (
    <Card flush title="Listening" description="TCP ports inside the sandbox." actions={refresh}>
      <ListTable label="Listening ports" list={ports} columns={columns} rowKey={String} empty={empty} />
    </Card>
  );
}

function Forward({ command }: { command: string }): ReactElement {
  return (
    <Row nowrap gap={1} className="muted">
      <Untrusted text={command} cut mono />
      <CopyButton text={command} label="Copy the command" />
    </Row>
  );
}

function PreviewActions({ preview, onDelete }: { preview: Preview; onDelete: () => void }): ReactElement {
  const url = urls.get(preview.id);
  return (
    <Row nowrap gap={1} justify="end">
      {url && <CopyButton text={url} label="Copy its URL" />}
      <Button size="small" icon={ExternalLink} title={url ? undefined : "It opens only in a browser that has had its whole URL"} onClick={() => open(url ?? preview.origin)}>
        Open
      </Button>
      <Button variant="quiet" size="small" icon={Trash2} label={`Delete the preview of port ${preview.port}`} onClick={onDelete} />
    </Row>
  );
}

function CreatePreview({ sandbox, access, port: first, onClose }: { sandbox: Sandbox; access: Access; port: string; onClose: () => void }): ReactElement {
  const create = useChange(PortService.method.createPreview);
  const [port, setPort] = useState(first);
  const [seconds, setSeconds] = useState("3600");
  const [url, setUrl] = useState("");
  const submit = async (): Promise<void> => {
    const made = await create.mutateAsync({ sandboxId: sandbox.id, port: Number(port), ttl: { seconds: BigInt(seconds) } });
    urls.set(made.id, made.url);
    setUrl(made.url);
  };
  if (url) {
    const footer = (
      <>
        <Button onClick={onClose}>Done</Button>
        <Button variant="primary" icon={ExternalLink} onClick={() => open(url)}>Open in a new tab</Button>
      </>
    );
    return (
      <Dialog title={`Preview of port ${port}`} description="Whoever has this URL can use the server. Glovebox cannot show it again." footer={footer} onClose={onClose}>
        <CodeBlock label="Preview URL" text={url} copy />
      </Dialog>
    );
  }
  return (
    <FormDialog title="New preview" action="Create preview" stay onClose={onClose} onSubmit={submit}>
      <Grid min={140}>
        <Field label="Port">
          <Input type="number" required min={1} max={65535} value={port} onValue={setPort} />
        </Field>
        <Field label="Expires after">
          <Select value={seconds} options={lifetimes(604_800)} onValue={setSeconds} />
        </Field>
      </Grid>
      <Notice tone="warn">
        The page is code that the sandbox chose. It runs in the viewer's browser, where no policy applies.
        {access.labels.length > 0 && ` It can show data labelled ${access.labels.join(", ")} to anyone with the URL.`}
      </Notice>
    </FormDialog>
  );
}
