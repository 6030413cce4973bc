import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import type { FollowEntriesRequest, ListEntriesRequest } from "@gen/v1/audit_pb";
import { useMemo } from "react";

import { useParam, useSettled } from "@/ui";

import { type Kind, kinds, records } from "./kinds";

export const longestSearch = 256;

/** What a timeline shows, as the address has it. */
export interface Filter {
  kinds: Kind[];
  /** Whether anything is left out but the records. */
  narrowed: boolean;
  request: Pick<FollowEntriesRequest, "taskId" | "keyId" | "types" | "exceptTypes" | "search"> & Pick<ListEntriesRequest, "since" | "until">;
}

const names = ["q", "kind", "type", "key", "since", "until"];

export function isType(text: string): boolean {
  return /^[a-z_]{1,32}\.([a-z_]{1,32}|\*)$/.test(text);
}

export function dateOf(text: string): Date | undefined {
  const date = new Date(text);
  return date.getFullYear() >= 1970 && date.getFullYear() <= 9000 ? date : undefined;
}

export function useFilter(taskId: string): Filter {
  const search = useSettled(useParam("q")[0].trim().slice(0, longestSearch));
  const [kind] = useParam("kind");
  const [type] = useParam("type");
  const [keyId] = useParam("key");
  const [since] = useParam("since");
  const [until] = useParam("until");
  return useMemo(() => {
    const chosen = kinds.filter(({ id }) => kind.split(",").includes(id));
    const types = [...chosen.flatMap((each) => each.types), ...(type ? [type] : [])];
    const [from, to] = [since, until].map(dateOf).map((date) => date && timestampFromDate(date));
    return {
      kinds: chosen,
      narrowed: types.length > 0 || Boolean(search || keyId || from || to),
      request: { taskId, keyId, types, exceptTypes: types.length > 0 ? [] : records.types, search, since: from, until: to },
    };
  }, [taskId, search, kind, type, keyId, since, until]);
}

export const noFilter: Record<string, undefined> = Object.fromEntries(names.map((name) => [name, undefined]));
