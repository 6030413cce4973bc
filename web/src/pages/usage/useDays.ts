import { type UsageItem, UsageService } from "@gen/v1/usage_pb";

import { type Read, useRead } from "@/api";

import { type Micros, parseMoney, sum } from "./money";
import { boundsOf, thisMonth } from "./months";

/** A month's usage, with an item for each day and meter that has any. */
export interface Days {
  month: string;
  currency: string;
  items: UsageItem[];
}

/** Usage makes no events, so a month that is under way is read again at intervals. */
export function freshness(month: string): { on: string[]; every?: number } {
  return { on: ["budget"], every: month === thisMonth() ? 5000 : undefined };
}

/** Reads a month by day: the tenant's, or one key's. A key that does not audit gets its own. */
export function useDays(month: string, keyId = ""): Read<Days> {
  const { data, error, refetch } = useRead(UsageService.method.getUsage, { ...boundsOf(month), by: "day", keyId }, freshness(month));
  return { data: data && { month, currency: data.currency, items: data.items }, error, refetch };
}

export function costOf(items: UsageItem[]): Micros {
  return sum(items.map((item) => parseMoney(item.cost)));
}
