import { Code, ConnectError } from "@connectrpc/connect";
import { FileService } from "@gen/v1/file_pb";

import { call, refusalOf, signedHeaders } from "@/api";
import { count, plural } from "@/ui";

import { join } from "./paths";
import type { Place } from "./place";
import { transfer } from "./transfers";

/** A file to write, or without `file` a folder to make, by its path below the folder that it goes to. */
export interface Piece {
  path: string;
  file?: File;
}

const mostPieces = 1000;

/** Refuses more than the console uploads at once. */
export function checkCount(pieces: readonly Piece[]): void {
  if (pieces.length > mostPieces) {
    throw new ConnectError(`the console uploads at most ${count(mostPieces)} files and folders at once; use glovebox sandbox cp for more`, Code.ResourceExhausted);
  }
}

/** What was dropped, with all that its folders hold. It must be called during the drop's event. */
export async function piecesOf(drop: DataTransfer): Promise<Piece[]> {
  const pieces: Piece[] = [];
  const add = async (entry: FileSystemEntry): Promise<void> => {
    const path = entry.fullPath.slice(1);
    pieces.push(entry.isFile ? { path, file: await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject)) } : { path });
    checkCount(pieces);
    if (entry.isFile) return;
    const reader = (entry as FileSystemDirectoryEntry).createReader();
    for (;;) {
      const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
      if (batch.length === 0) return;
      for (const each of batch) await add(each);
    }
  };
  for (const [entry, file] of [...drop.items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()] as const)) {
    if (entry) await add(entry);
    else if (file) pieces.push({ path: file.name, file });
  }
  return pieces;
}

/** The names that pieces take in the folder that they go to. */
export function topNames(pieces: readonly Piece[]): string[] {
  return [...new Set(pieces.map(({ path }) => path.split("/")[0] ?? ""))];
}

/** Writes pieces into a folder, one after another. It stops at the first that fails, which stays as it was. */
export function upload(folder: Place, pieces: readonly Piece[]): void {
  const names = topNames(pieces);
  const name = names.length === 1 ? (names[0] ?? "") : plural(pieces.filter(({ file }) => file).length, "file");
  const size = pieces.reduce((sum, { file }) => sum + (file?.size ?? 0), 0);
  transfer({ sandboxId: folder.sandboxId, way: "upload", name, size }, async (signal, progress) => {
    let moved = 0;
    for (const { path, file } of pieces) {
      signal.throwIfAborted();
      const place = { ...folder, path: join(folder.path, path) };
      if (file) await put(place, file, signal, (sent) => progress(moved + sent));
      else await call(FileService.method.makeFolder, place, { signal });
      moved += file?.size ?? 0;
    }
  });
}

// `fetch` tells nothing of an upload's progress.
function put({ sandboxId, path, user }: Place, file: File, signal: AbortSignal, progress: (sent: number) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `/v1/sandboxes/${sandboxId}/files/content?${new URLSearchParams({ path, ...(user && { user }) })}`);
    for (const [name, value] of Object.entries({ ...signedHeaders(), "Content-Type": "application/octet-stream" })) request.setRequestHeader(name, value);
    request.upload.onprogress = ({ loaded }) => progress(loaded);
    request.onload = () => (request.status === 200 ? resolve() : reject(refusalOf(request.status, request.responseText)));
    request.onabort = () => reject(signal.reason);
    request.onerror = () => reject(new ConnectError(`the upload of ${path} broke off; the connection was lost, or the sandbox has no room for it`, Code.Unavailable));
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}
