import { request } from "./session";

/** Hands bytes to the browser as a file. Its type keeps any browser from rendering it in the console's origin. */
export function save(name: string, content: BlobPart): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  // An agent can choose the name, and must not hide its ending.
  link.download = name.replace(/[\p{C}\p{Default_Ignorable_Code_Point}/\\]/gu, "_");
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Saves what a REST route returns. A plain link would lack half of the sign-in. */
export async function download(name: string, path: string): Promise<void> {
  save(name, await (await request(path)).blob());
}
