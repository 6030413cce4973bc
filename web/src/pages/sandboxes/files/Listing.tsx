import { type FileInfo, FileService } from "@gen/v1/file_pb";
import type { Sandbox } from "@gen/v1/sandbox_pb";
import { useInfiniteQuery } from "@tanstack/react-query";
import { Download, File, FileCog, FileSymlink, Folder, FolderOpen, type LucideIcon, Pencil, Trash2 } from "lucide-react";
import { type ReactElement, useMemo, useState } from "react";
import { Link } from "wouter";

import { call } from "@/api";
import { Badge, Button, bytes, type Column, count, Empty, ListTable, Row, Time, Untrusted } from "@/ui";

import { dozes, mustBeAwake } from "../awake";
import { Delete, Rename } from "./Changes";
import { download } from "./download";
import css from "./Files.module.css";
import { isGarbled, join } from "./paths";
import { hrefOf, type Place } from "./place";

const pageSize = 200;
const icons: Record<string, LucideIcon> = { file: File, folder: Folder, link: FileSymlink };

/** A folder's entries, a page at a time. */
export function Listing({ sandbox, place }: { sandbox: Sandbox; place: Place }): ReactElement {
  const [change, setChange] = useState<{ kind: "rename" | "delete"; file: FileInfo }>();
  const query = useInfiniteQuery({
    queryKey: ["folder", place],
    meta: { service: FileService.name },
    initialPageParam: "",
    queryFn: async ({ signal, pageParam }) => {
      await mustBeAwake(sandbox, signal);
      return call(FileService.method.listFiles, { ...place, pageSize, pageToken: pageParam }, { signal });
    },
    getNextPageParam: (page) => page.nextPageToken || undefined,
    // Each page of a large folder costs the sandbox a pass over all its names.
    refetchInterval: ({ state }) => !dozes(sandbox) && state.data?.pages[0]?.nextPageToken === "" && 4000,
  });
  const pages = query.data?.pages;
  const files = useMemo(() => pages && inOrder(pages), [pages]);
  const at = (file: FileInfo): Place => ({ ...place, path: join(place.path, file.name) });

  const actions = (file: FileInfo): ReactElement => (
    <Row nowrap gap={0} justify="end" className={css.actions}>
      {(file.type === "file" || file.type === "folder") && (
        <Button variant="quiet" size="small" icon={Download} label="Download" onClick={() => download(at(file), file.type === "folder", file.type === "file" ? file.size : undefined)} />
      )}
      <Button variant="quiet" size="small" icon={Pencil} label="Rename" onClick={() => setChange({ kind: "rename", file })} />
      <Button variant="quiet" size="small" icon={Trash2} label="Delete" onClick={() => setChange({ kind: "delete", file })} />
    </Row>
  );
  const columns: Column<FileInfo>[] = [
    { name: "Name", grow: true, cell: (file) => <Name file={file} href={hrefOf(at(file))} /> },
    { name: "Size", right: true, cell: (file) => file.type === "file" && <span className="muted">{bytes(file.size)}</span> },
    { name: "Owner", wide: true, cell: (file) => <span className="muted">{file.owner}</span> },
    { name: "Mode", wide: true, cell: (file) => <span className="muted mono">{permissions(file.mode)}</span> },
    { name: "Modified", wide: true, right: true, cell: (file) => <span className="muted"><Time at={file.modifiedAt} /></span> },
    { name: "", cell: (file) => (isGarbled(file.name) ? <Badge title="Use the terminal for it, or download its folder">Not UTF-8</Badge> : actions(file)) },
  ];
  const list = { data: files, error: query.error, refetch: query.refetch, more: query.hasNextPage ? () => void query.fetchNextPage() : undefined, loadingMore: query.isFetchingNextPage };
  const empty = <Empty icon={FolderOpen} title="This folder is empty">Drop files or folders here to upload them.</Empty>;
  const close = (): void => setChange(undefined);
  return (
    <div className={css.listing}>
      <ListTable label="Files" list={list} columns={columns} rowKey={(file) => (isGarbled(file.name) ? `/${files?.indexOf(file)}` : file.name)} empty={empty} />
      {files && query.hasNextPage && <p className={css.rest}>These are the first {count(files.length)}, by name. Go to a path to reach any other.</p>}
      {change?.kind === "rename" && <Rename place={at(change.file)} onClose={close} />}
      {change?.kind === "delete" && <Delete place={at(change.file)} type={change.file.type} onClose={close} />}
    </div>
  );
}

/** Folders come first, unless further pages would then move what is shown. */
function inOrder(pages: { items: FileInfo[]; nextPageToken: string }[]): FileInfo[] {
  const files = pages.flatMap((page) => page.items);
  return pages[0]?.nextPageToken ? files : files.sort((a, b) => Number(b.type === "folder") - Number(a.type === "folder"));
}

function permissions(mode: number): string {
  return [..."rwxrwxrwx"].map((letter, index) => (mode & (0o400 >> index) ? letter : "-")).join("");
}

function Name({ file: { name, type, linkTarget }, href }: { file: FileInfo; href: string }): ReactElement {
  const Icon = icons[type] ?? FileCog;
  const words = <Untrusted text={name} cut />;
  return (
    <div className={css.name} data-type={type}>
      <Icon role="img" aria-hidden={false} aria-label={type === "other" ? "special file" : type} />
      {isGarbled(name) || type === "other" ? words : <Link href={href}>{words}</Link>}
      {linkTarget && <span className={css.target}>→ <Untrusted text={linkTarget} cut /></span>}
    </div>
  );
}
