/** Where the console is served. Pages lie under a tenant's name, and all else under `_`, which is no tenant's. */
export const root = "/console";
export const signInPath = `${root}/_/signin`;

/** The tenant in the address, or empty. Another tenant is another page load, so no data can carry over. */
export const tenant = /^\/console\/([a-z0-9][a-z0-9-]*)(?:\/|$)/.exec(location.pathname)?.[1] ?? "";

/** The whole address of one of a tenant's pages. */
export function addressOf(path: string, name = tenant): string {
  return `${root}/${name}${path === "/" ? "" : path}`;
}
