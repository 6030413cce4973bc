const names: Record<string, string> = {
  policy: "Policy",
  default: "Default",
  tenant_ceiling: "Tenant's ceiling",
  key_ceiling: "Key's ceiling",
  rego: "Tenant's Rego",
};

/** The page that shows a text which rules come from, if one does. */
export function pageOf(source: string, line: number): string | undefined {
  const tab = { tenant_ceiling: "ceiling", rego: "rego" }[source];
  return tab && `/policies?tab=${tab}${line > 0 ? `&line=${line}` : ""}`;
}

/** `Tenant's ceiling, line 4`. */
export function placeOf(source: string, line: number): string {
  return `${names[source] ?? source}${line > 0 ? `, line ${line}` : ""}`;
}
