import type { DescMessage, DescMethodUnary, MessageInitShape } from "@bufbuild/protobuf";
import { useEffect } from "react";

import { type Read, useList } from "@/api";

/** Reads a list to its end, for a search that the server does not offer. It has no data before then. */
export function useWhole<I extends DescMessage, O extends DescMessage>(
  method: DescMethodUnary<I, O>,
  input: MessageInitShape<I>,
  enabled = true,
): Read<NonNullable<ReturnType<typeof useList<I, O>>["data"]>> {
  const { data, error, refetch, more, loadingMore } = useList(method, { ...input, pageSize: 1000 }, { enabled });
  useEffect(() => {
    if (!loadingMore && !error) more?.();
  }, [more, loadingMore, error]);
  return { data: more ? undefined : data, error, refetch };
}
