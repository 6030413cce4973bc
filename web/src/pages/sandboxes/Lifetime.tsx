import { TenantService } from "@gen/v1/tenant_pb";
import { type ReactElement, type ReactNode, useState } from "react";

import { tenant, useRead } from "@/api";
import { Field, Select } from "@/ui";

import { lifetimes } from "./words";

export interface Lifetime {
  ttl: { seconds: bigint };
  options: [string, string][];
  choose: (seconds: string) => void;
}

/** A time to live that is being chosen, held to the tenant's limit. */
export function useLifetime(atLeastSeconds: number): Lifetime {
  const most = useRead(TenantService.method.getTenant, { name: tenant }).data?.settings?.maxTtl?.seconds;
  const [wanted, setWanted] = useState(atLeastSeconds);
  const options = lifetimes(most === undefined ? most : Number(most));
  const [seconds = wanted] = options.find(([value]) => Number(value) >= wanted) ?? options.at(-1) ?? [];
  return { ttl: { seconds: BigInt(seconds) }, options, choose: (value) => setWanted(Number(value)) };
}

export function LifetimeField({ label, hint, lifetime }: { label: string; hint?: ReactNode; lifetime: Lifetime }): ReactElement {
  return (
    <Field label={label} hint={hint}>
      <Select value={String(lifetime.ttl.seconds)} options={lifetime.options} onValue={lifetime.choose} />
    </Field>
  );
}
