import { create, type DescMessage, type DescMethod, type DescMethodUnary, type MessageInitShape, type MessageShape, toJson } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { keepPreviousData, useInfiniteQuery, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { useEffect } from "react";

import { codeOf } from "./errors";
import { readSettings, type Settings } from "./session";
import { call } from "./transport";

/** The families of event that change what a service returns. */
const changedBy: Record<string, readonly string[]> = {
  ApprovalService: ["approval", "grant", "write"],
  ArtifactService: ["artifact", "approval"],
  ConnectorService: ["connector"],
  KeyService: ["key", "member"],
  MemberService: ["member", "group"],
  PackService: ["pack"],
  PortService: ["preview"],
  RuleService: ["rules"],
  RunService: ["run", "approval"],
  SandboxService: ["sandbox", "approval"],
  SecretService: ["secret"],
  SnapshotService: ["snapshot"],
  TaskService: ["task", "budget"],
  TemplateService: ["template"],
  TenantService: ["tenant", "budget"],
  VolumeService: ["volume"],
  WebhookService: ["webhook"],
};

interface ReadOptions {
  /** Default true. */
  enabled?: boolean;
  /** Read again after events of these families, such as `sandbox`. Default: those of the method's service. */
  on?: readonly string[];
  /** Also read again this often, in milliseconds, while the page is visible. */
  every?: number;
  /** Go on with `every` in a hidden tab. */
  whileHidden?: boolean;
  /** Keep showing the last input's result while a new input's loads. */
  keep?: boolean;
}

/** What is needed to show a read's loading and error states. */
export interface Read<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
}

/** A list that grows by pages. */
export interface List<Item> extends Read<Item[]> {
  /** Set while there is a further page. */
  more: (() => void) | undefined;
  loadingMore: boolean;
}

function settings(method: DescMethod, input: MessageInitShape<DescMessage>, kind: string, options: ReadOptions) {
  const service = method.parent.name;
  return {
    queryKey: [service, method.name, kind, toJson(method.input, create(method.input, input))],
    meta: { service, on: options.on ?? changedBy[service] },
    enabled: options.enabled,
    // Each call after a sign-in's end would go into the operator's audit log, for as long as the tab stays open.
    refetchInterval: ({ state }: { state: { error: Error | null } }) => !(state.error && codeOf(state.error) === Code.Unauthenticated) && options.every,
    refetchIntervalInBackground: options.whileHidden,
    placeholderData: options.keep ? keepPreviousData : undefined,
  };
}

/** Reads by one call, and stays current. */
export function useRead<I extends DescMessage, O extends DescMessage>(
  method: DescMethodUnary<I, O>,
  input: MessageInitShape<I>,
  options: ReadOptions = {},
): UseQueryResult<MessageShape<O>> {
  return useQuery({ ...settings(method, input, "one", options), queryFn: ({ signal }) => call(method, input, { signal }) });
}

type ItemOf<O extends DescMessage> = MessageShape<O> extends { items: (infer Item)[] } ? Item : never;

/** Reads a method that has `items` and page tokens, and stays current. */
export function useList<I extends DescMessage, O extends DescMessage>(
  method: DescMethodUnary<I, O>,
  input: MessageInitShape<I>,
  options: ReadOptions = {},
): List<ItemOf<O>> {
  const query = useInfiniteQuery({
    ...settings(method, input, "pages", options),
    initialPageParam: "",
    queryFn: async ({ signal, pageParam }) =>
      (await call(method, { ...input, pageToken: pageParam }, { signal })) as unknown as { items: ItemOf<O>[]; nextPageToken?: string },
    getNextPageParam: (page) => page.nextPageToken || undefined,
    select: itemsOf,
  });
  const more = async (): Promise<void> => {
    // The next page would cancel a refresh, and leave the earlier pages stale.
    if (query.isRefetching) await query.refetch({ cancelRefetch: false });
    await query.fetchNextPage();
  };
  return {
    data: query.data,
    error: query.error,
    refetch: query.refetch,
    more: query.hasNextPage ? () => void more() : undefined,
    loadingMore: query.isFetchingNextPage,
  };
}

/** Reads a list to its end, for a search that the server does not offer. It has no data before then. */
export function useWhole<I extends DescMessage, O extends DescMessage>(
  method: DescMethodUnary<I, O>,
  input: MessageInitShape<I>,
  options: ReadOptions = {},
): Read<ItemOf<O>[]> {
  const { data, error, refetch, more, loadingMore } = useList(method, { ...input, pageSize: 1000 }, options);
  useEffect(() => {
    if (!loadingMore && !error) more?.();
  }, [more, loadingMore, error]);
  return { data: more ? undefined : data, error, refetch };
}

function itemsOf<Item>({ pages }: { pages: { items: Item[] }[] }): Item[] {
  return pages.flatMap((page) => page.items);
}

/** What the instance tells anyone. */
export function useSettings(): Read<Settings> {
  return useQuery({ queryKey: ["settings"], queryFn: readSettings });
}
