import { BadgeCheck, CircleDashed, CircleHelp, CircleSlash, type LucideIcon, OctagonAlert } from "lucide-react";
import type { ReactElement } from "react";

import { Badge, type Tone } from "@/ui";

import type { Proof } from "./proof";
import css from "./Timeline.module.css";

export const proofLooks: Record<Proof["status"] | "checking", { label: string; tone: Tone; icon: LucideIcon }> = {
  checking: { label: "Checking", tone: "neutral", icon: CircleDashed },
  verified: { label: "Verified", tone: "good", icon: BadgeCheck },
  unsigned: { label: "Signature not checked", tone: "warn", icon: CircleHelp },
  unchecked: { label: "Not checked", tone: "warn", icon: CircleHelp },
  dropped: { label: "Details dropped", tone: "neutral", icon: CircleSlash },
  failed: { label: "Proof failed", tone: "bad", icon: OctagonAlert },
};

/** An entry's proof status at the end of its row. Only a failure is spelled out. */
export function ProofMark({ proof }: { proof: Proof | undefined }): ReactElement {
  const { label, tone, icon: Icon } = proofLooks[proof?.status ?? "checking"];
  if (proof?.status === "failed") return <Badge tone={tone} icon={Icon}>{label}</Badge>;
  return (
    <span className={css.mark} data-tone={tone} role="img" aria-label={label} title={label}>
      <Icon />
    </span>
  );
}
