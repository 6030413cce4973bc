import { Code, ConnectError } from "@connectrpc/connect";
import { FileService } from "@gen/v1/file_pb";

import { client, save } from "@/api";
import { bytes } from "@/ui";

import { nameOf } from "./paths";
import type { Place } from "./place";
import { transfer } from "./transfers";

/** The browser holds a download until it is whole, and a file with holes can be of any size. */
const mostBytes = 2 ** 30;

function tooLarge(): Error {
  return new ConnectError(`the console downloads at most ${bytes(mostBytes)}; use glovebox sandbox cp for more`, Code.ResourceExhausted);
}

/** Saves a file, or a folder as a tar archive. Nothing is saved of one that breaks off. */
export function download(place: Place, folder: boolean, size?: bigint): void {
  const name = folder ? `${nameOf(place.path) || "root"}.tar` : nameOf(place.path);
  transfer({ sandboxId: place.sandboxId, way: "download", name, size: size === undefined ? size : Number(size) }, async (signal, progress) => {
    if (size && size > mostBytes) throw tooLarge();
    const hangUp = new AbortController();
    const options = { signal: AbortSignal.any([signal, hangUp.signal]) };
    const files = client(FileService);
    const pieces: Blob[] = [];
    let moved = 0;
    try {
      for await (const { data } of folder ? files.readFolder(place, options) : files.readFile(place, options)) {
        moved += data.length;
        if (moved > mostBytes) throw tooLarge();
        pieces.push(new Blob([new Uint8Array(data)]));
        progress(moved);
      }
    } finally {
      hangUp.abort();
    }
    save(name, new Blob(pieces));
  });
}
