import { Code } from "@connectrpc/connect";
import { ConsoleService } from "@gen/v1/console_pb";

import { addressOf, call, codeOf, request } from "@/api";
import { root } from "@/api/address";
import { hasProof, personItem, redeem } from "@/api/session";

/** Someone as whom a browser can be signed in. */
export interface Person {
  tenant: string;
  owner: string;
  role: string;
  keyId: string;
}

/** What the address has brought. */
export interface Arrival {
  token?: string;
  /** The code of a refusal. */
  error?: string;
  /** The page to go on to. */
  next?: string;
}

/** Reads the address, and takes its token out of the history. */
export function takeArrival(): Arrival {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const next = pageOrNone(fragment.get("next") ?? new URLSearchParams(location.search).get("next"));
  history.replaceState(null, "", location.pathname + (next ? `?${new URLSearchParams({ next })}` : ""));
  return { token: fragment.get("token") ?? undefined, error: fragment.get("error") ?? undefined, next };
}

function pageOrNone(next: string | null): string | undefined {
  if (!next?.startsWith(`${root}/`)) return undefined;
  const { pathname, search } = new URL(next, location.origin);
  return /^\/console\/[a-z0-9]/.test(pathname) ? pathname + search : undefined;
}

/** Where things stand, once all that needs no answer is done. */
export interface Standing {
  current?: Person;
  /** Whose sign-in has ended without a sign-out. */
  lapsed?: Person;
  /** As whom the link would sign in, in place of `current` or `lapsed`. */
  offered?: Person;
  spent?: boolean;
  /** The browser is on its way to a page. */
  entered?: boolean;
}

async function whoIsSignedIn(): Promise<Person | undefined> {
  try {
    return hasProof() ? await call(ConsoleService.method.getIdentity, {}) : undefined;
  } catch (error) {
    if (codeOf(error) === Code.Unauthenticated) return undefined;
    throw error;
  }
}

async function peek(token: string): Promise<Person> {
  const response = await request(`${root}/_/auth/peek`, { method: "POST", body: JSON.stringify({ token }) });
  return (await response.json()) as Person;
}

function whoWasSignedIn(): Person | undefined {
  const stored = hasProof() && localStorage.getItem(personItem);
  return stored ? (JSON.parse(stored) as Person) : undefined;
}

/**
 * Uses a link, unless it would replace someone else's sign-in without their say: anyone can send a link of their own.
 * One that has lapsed counts too, since a server on another port can end it.
 */
export async function settle({ token, next }: Arrival, agreed: boolean): Promise<Standing> {
  const current = await whoIsSignedIn();
  if (!token) return { current };
  try {
    const [offered, lapsed] = [await peek(token), whoWasSignedIn()];
    // A member's key is replaced after a block.
    const replaces = current ? offered.keyId !== current.keyId : lapsed && (offered.tenant !== lapsed.tenant || offered.owner !== lapsed.owner);
    if (replaces && !agreed) return { current, lapsed, offered };
    const tenant = await redeem(token);
    localStorage.setItem(personItem, JSON.stringify(offered));
    location.replace(next ?? addressOf("/", tenant));
    return { entered: true };
  } catch (error) {
    if ([Code.Unauthenticated, Code.InvalidArgument].includes(codeOf(error))) return { current, spent: true };
    throw error;
  }
}
