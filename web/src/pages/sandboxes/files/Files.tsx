import { FileService } from "@gen/v1/file_pb";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import { useQuery } from "@tanstack/react-query";
import { ChevronRight, Download, FileCog, FolderPlus, RefreshCw, TextCursorInput, Upload } from "lucide-react";
import { type DragEvent, Fragment, type ReactElement, useRef, useState } from "react";
import { Link, useLocation } from "wouter";

import { call, client, refreshService } from "@/api";
import { StreamPreview } from "@/preview";
import { Button, Card, Empty, Loaded, Notice, Row, Segmented, Stack, Time, toastError, Untrusted, useParam } from "@/ui";

import type { Access } from "../access";
import { mustBeAwake } from "../awake";
import { Unusable, Withheld } from "../Unusable";
import { GoToPath, NewFolder, Replace } from "./Changes";
import { download } from "./download";
import css from "./Files.module.css";
import { Listing } from "./Listing";
import { home, join, nameOf, tidy } from "./paths";
import { find, hrefOf, type Place } from "./place";
import { TransferList } from "./TransferList";
import { checkCount, type Piece, piecesOf, topNames, upload } from "./upload";

export default function Files({ sandbox, access }: { sandbox: Sandbox; access: Access }): ReactElement {
  const [path] = useParam("path", home);
  const [user] = useParam("user");
  if (access.withheld) return <Card flush><Withheld access={access} what="What its files hold" /></Card>;
  if (sandbox.state !== "running") return <Card flush><Unusable sandbox={sandbox} what="browse its files" /></Card>;
  return (
    <>
      {access.becomesAsker && <Notice>This is another key's task. Once you change a file, the two-person rule keeps you from approving its requests.</Notice>}
      <Browser sandbox={sandbox} place={{ sandboxId: sandbox.id, path: tidy(path), user: user === "root" ? user : "" }} />
    </>
  );
}

function Browser({ sandbox, place }: { sandbox: Sandbox; place: Place }): ReactElement {
  const [, navigate] = useLocation();
  const picker = useRef<HTMLInputElement>(null);
  const [dialog, setDialog] = useState<"folder" | "path">();
  const [clash, setClash] = useState<{ folder: Place; pieces: Piece[]; names: string[] }>();
  const [dropping, setDropping] = useState(false);

  const entry = useQuery({
    queryKey: ["file", place],
    meta: { service: FileService.name },
    gcTime: 0,
    queryFn: async ({ signal }) => {
      await mustBeAwake(sandbox, signal);
      const info = await call(FileService.method.statFile, place, { signal });
      // A stat does not follow a final link, but it must follow this one to reach the dot.
      const folder = info.type === "folder" || (info.type === "link" && Boolean(await find({ ...place, path: `${place.path}/.` }).catch(() => undefined)));
      return { info, folder, readAt: Date.now() };
    },
  });
  const inFolder = !entry.error && entry.data?.folder === true;

  const offer = async (pieces: Piece[]): Promise<void> => {
    checkCount(pieces);
    const names: string[] = [];
    for (const name of topNames(pieces)) if (await find({ ...place, path: join(place.path, name) })) names.push(name);
    if (names.length > 0) setClash({ folder: place, pieces, names });
    else if (pieces.length > 0) upload(place, pieces);
  };
  const pick = (input: HTMLInputElement): void => {
    offer([...(input.files ?? [])].map((file) => ({ path: file.name, file }))).catch(toastError);
    input.value = "";
  };
  const drag = (event: DragEvent): void => {
    if (!event.dataTransfer.types.includes("Files")) return;
    // The browser would otherwise leave the console for the file.
    event.preventDefault();
    if (!inFolder) event.dataTransfer.dropEffect = "none";
    setDropping(inFolder && event.type === "dragover");
    if (inFolder && event.type === "drop") piecesOf(event.dataTransfer).then(offer).catch(toastError);
  };
  const close = (): void => setDialog(undefined);

  return (
    <div className={css.browser} onDragOver={drag} onDragLeave={drag} onDrop={drag}>
      <Card flush>
        <div className={css.toolbar}>
          <div className={css.where}>
            <Crumbs place={place} />
            <Button variant="quiet" size="small" icon={TextCursorInput} label="Go to a path" onClick={() => setDialog("path")} />
          </div>
          <Row gap={1}>
            <Segmented label="Act as" value={place.user} options={[["", "user"], ["root", "root"]]} onValue={(user) => navigate(hrefOf({ ...place, user }), { replace: true })} />
            <Button variant="quiet" icon={RefreshCw} label="Refresh" onClick={() => void refreshService(FileService.name)} />
            {entry.data?.folder !== false && (
              <>
                <Button variant="quiet" icon={Download} label="Download this folder" disabled={!inFolder} onClick={() => download(place, true)} />
                <Button variant="quiet" icon={FolderPlus} label="New folder" disabled={!inFolder} onClick={() => setDialog("folder")} />
                <Button icon={Upload} disabled={!inFolder} onClick={() => picker.current?.click()}>Upload</Button>
              </>
            )}
            {entry.data?.folder === false && entry.data.info.type !== "other" && (
              <Button icon={Download} onClick={() => download(place, false, entry.data?.info.type === "file" ? entry.data.info.size : undefined)}>Download</Button>
            )}
          </Row>
          <input ref={picker} type="file" multiple hidden onChange={({ target }) => pick(target)} />
        </div>
        <TransferList sandboxId={sandbox.id} />
        <Loaded read={entry}>
          {({ info, folder, readAt }) => {
            if (folder) return <Listing key={hrefOf(place)} sandbox={sandbox} place={place} />;
            if (info.type === "other") return <Empty icon={FileCog} title="This is not a regular file">A pipe, a socket or a device cannot be read from here.</Empty>;
            // A link's own time says nothing of what it points to.
            const version = info.type === "link" ? readAt : `${info.size} ${info.modifiedAt?.seconds}.${info.modifiedAt?.nanos}`;
            return (
              <Stack gap={3} className={css.file}>
                <p className="muted small">
                  {info.linkTarget ? <>A link to <Untrusted text={info.linkTarget} mono /></> : <>Owned by {info.owner}, modified <Time at={info.modifiedAt} /></>}
                </p>
                <StreamPreview
                  id={`${hrefOf(place)} ${version}`}
                  name={nameOf(place.path)}
                  size={info.type === "file" ? info.size : undefined}
                  source={(signal) => client(FileService).readFile(place, { signal })}
                />
              </Stack>
            );
          }}
        </Loaded>
      </Card>
      {dropping && <div className={css.drop}><Upload /> Drop to upload here</div>}
      {dialog === "folder" && <NewFolder place={place} onClose={close} />}
      {dialog === "path" && <GoToPath place={place} onClose={close} onPath={(path) => navigate(hrefOf({ ...place, path }))} />}
      {clash && <Replace names={clash.names} onClose={() => setClash(undefined)} onConfirm={() => upload(clash.folder, clash.pieces)} />}
    </div>
  );
}

const mostCrumbs = 5;

function Crumbs({ place }: { place: Place }): ReactElement {
  const parts = place.path === "/" ? [""] : place.path.split("/");
  const hidden = Math.max(0, parts.length - mostCrumbs);
  return (
    <nav aria-label="Path" className={css.crumbs}>
      {parts.map((part, depth) => {
        if (depth > 0 && depth < hidden) return null;
        const words = depth === 0 ? "/" : depth === hidden ? "…" : <Untrusted text={part} cut />;
        const path = parts.slice(0, depth + 1).join("/") || "/";
        return (
          <Fragment key={depth}>
            {depth > 0 && <ChevronRight />}
            <Link href={hrefOf({ ...place, path })} aria-current={depth === parts.length - 1 ? "location" : undefined}>{words}</Link>
          </Fragment>
        );
      })}
    </nav>
  );
}
