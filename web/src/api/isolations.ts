/** From the weakest boundary to the strongest. */
export const isolations: readonly string[] = ["process", "gvisor", "microvm"];
