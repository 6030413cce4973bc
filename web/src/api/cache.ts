import { Code } from "@connectrpc/connect";
import { MutationCache, type Query, QueryCache, QueryClient } from "@tanstack/react-query";

import { codeOf } from "./errors";

declare module "@tanstack/react-query" {
  interface Register {
    queryMeta: { service?: string; on?: readonly string[] };
  }
}

/** The service whose one read says who is signed in. */
const identityService = "ConsoleService";

// Any refusal may mean that the sign-in has ended, or that its role has changed.
function noteRefusal(error: unknown, service?: string): void {
  if (service !== identityService && [Code.Unauthenticated, Code.PermissionDenied].includes(codeOf(error))) checkIdentity();
}

/** Holds what has been read. */
export const cache: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: (error, query) => noteRefusal(error, query.meta?.service) }),
  mutationCache: new MutationCache({ onError: (error) => noteRefusal(error) }),
  defaultOptions: {
    queries: {
      // An instance on this machine works while the browser believes itself offline.
      networkMode: "always",
      staleTime: 1000,
      gcTime: 60_000,
      retry: (failures, error) => failures < 2 && [Code.Unavailable, Code.ResourceExhausted].includes(codeOf(error)),
      retryDelay: 500,
    },
    // What was sent may be a secret.
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

export function checkIdentity(): void {
  void refreshService(identityService);
}

/** A first load cannot be begun anew, and a further page must not be. */
function mustFinish({ state }: Query): boolean {
  return state.fetchStatus === "fetching" && (state.data === undefined || state.fetchMeta?.fetchMore !== undefined);
}

/** A read that is under way may have been answered before the change, so it is made again too. */
async function refresh(wanted: (query: Query) => boolean): Promise<void> {
  const underWay = cache.getQueryCache().findAll({ predicate: (query) => wanted(query) && mustFinish(query) });
  for (const { promise, queryKey } of underWay) {
    const again = (): Promise<void> => cache.invalidateQueries({ queryKey, exact: true }, { cancelRefetch: false });
    void promise?.then(again, () => undefined);
  }
  await cache.invalidateQueries({ predicate: (query) => wanted(query) && !underWay.includes(query) });
}

/** Reads again what came from a service. */
export function refreshService(service: string): Promise<void> {
  return refresh((query) => query.meta?.service === service);
}

/** Reads again what events of these families change. */
export function refreshFamilies(families: ReadonlySet<string>): Promise<void> {
  return refresh((query) => query.meta?.on?.some((family) => families.has(family)) ?? false);
}

/** Reads again all that is shown. */
export function refreshAll(): Promise<void> {
  return refresh(() => true);
}
