import { Code, ConnectError } from "@connectrpc/connect";
import { codeFromString } from "@connectrpc/connect/protocol-connect";

import { root, signInPath, tenant } from "./address";

// A cookie reaches every port of a host. This half of a sign-in stays with the origin.
const proofItem = "glovebox.proof";
/** Holds who signed in last, until they sign out. */
export const personItem = "glovebox.person";

/** Whether this browser has been signed in. Only the server knows if it still is. */
export function hasProof(): boolean {
  return localStorage.getItem(proofItem) !== null;
}

/** Calls back when another tab signs in or out, until `stop` is aborted. */
export function followOtherTabs(onChange: () => void, stop: AbortSignal): void {
  addEventListener("storage", ({ key }) => key === proofItem && onChange(), { signal: stop });
}

/** `fetch` as the person who is signed in. */
export function signedFetch(input: RequestInfo | URL, init?: RequestInit): Promise<Response> {
  const headers = new Headers(init?.headers);
  for (const [name, value] of Object.entries(signedHeaders())) headers.set(name, value);
  return fetch(input, { ...init, headers });
}

/** What a request needs beside the cookie. */
export function signedHeaders(): Record<string, string> {
  return { "Glovebox-Console": localStorage.getItem(proofItem) ?? "", ...(tenant && { "Glovebox-Tenant": tenant }) };
}

/** Calls a plain HTTP route, and throws its refusal as a ConnectError. */
export async function request(path: string, init?: RequestInit): Promise<Response> {
  const response = await signedFetch(path, init);
  if (!response.ok) throw refusalOf(response.status, await response.text());
  return response;
}

/** Reads the body of a refused request. */
export function refusalOf(status: number, body: string): ConnectError {
  try {
    const { code, message } = JSON.parse(body) as { code: string; message: string };
    return new ConnectError(message, codeFromString(code));
  } catch {
    return new ConnectError(`the server answered with status ${status}`, status >= 502 ? Code.Unavailable : Code.Unknown);
  }
}

export interface Settings {
  oidc: boolean;
  toolsUrl: string;
}

/** What the instance tells anyone. */
export async function readSettings(): Promise<Settings> {
  return (await (await request(`${root}/_/auth/config`)).json()) as Settings;
}

/** Spends a link's token, and returns the tenant that it opens. */
export async function redeem(token: string): Promise<string> {
  const response = await request(`${root}/_/auth/redeem`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ token }),
  });
  const session = (await response.json()) as { proof: string; tenant: string };
  localStorage.setItem(proofItem, session.proof);
  return session.tenant;
}

export async function signOut(): Promise<void> {
  try {
    await request(`${root}/_/auth/signout`, { method: "POST" });
  } catch (error) {
    if (ConnectError.from(error).code !== Code.Unauthenticated) throw error;
  }
  localStorage.removeItem(personItem);
  localStorage.removeItem(proofItem);
  location.assign(signInPath);
}

/** The sign-in page, set to come back here. */
export function signInAddress(): string {
  return tenant ? `${signInPath}?${new URLSearchParams({ next: location.pathname + location.search })}` : signInPath;
}
