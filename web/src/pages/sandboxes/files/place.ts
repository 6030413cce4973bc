import { Code } from "@connectrpc/connect";
import { type FileInfo, FileService } from "@gen/v1/file_pb";

import { call, codeOf } from "@/api";

import { home } from "./paths";

/** A path in a sandbox, and as whom it is reached. It is the part that all file calls share. */
export interface Place {
  sandboxId: string;
  path: string;
  user: "" | "root";
}

export function hrefOf({ sandboxId, path, user }: Place): string {
  const query = new URLSearchParams({ ...(path !== home && { path }), ...(user && { user }) });
  return `/sandboxes/${sandboxId}/files${query.size > 0 ? `?${query}` : ""}`;
}

/** What is at a place, if anything is. */
export async function find(place: Place): Promise<FileInfo | undefined> {
  try {
    return await call(FileService.method.statFile, place);
  } catch (error) {
    if (codeOf(error) === Code.NotFound) return undefined;
    throw error;
  }
}
