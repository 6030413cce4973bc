export const home = "/workspace";

export function join(folder: string, name: string): string {
  return `${folder.replace(/\/+$/, "")}/${name}`;
}

/** An absolute path without empty parts, `.` or `..`. A relative one starts at /workspace, as in the API. */
export function tidy(path: string): string {
  const parts: string[] = [];
  for (const part of (path.startsWith("/") ? path : join(home, path)).split("/")) {
    if (part === "..") parts.pop();
    else if (part && part !== ".") parts.push(part);
  }
  return `/${parts.join("/")}`;
}

export function nameOf(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/")) || "/";
}

/** The API gives U+FFFD for bytes that are not UTF-8. Such a name leads to nothing, or to another file. */
export function isGarbled(name: string): boolean {
  return name.includes("\uFFFD");
}

/** Why something cannot be the name of one file, if it cannot. */
export function faultOf(name: string): string | undefined {
  if (name.includes("/")) return "A name cannot have a slash.";
  if (name === "." || name === "..") return "A name cannot be . or ..";
  return new TextEncoder().encode(name).length > 255 ? "A name has at most 255 bytes." : undefined;
}
