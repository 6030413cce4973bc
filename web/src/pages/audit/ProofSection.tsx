import { timestampFromDate } from "@bufbuild/protobuf/wkt";
import type { ReactElement } from "react";

import { CodeBlock, count, Facts, Notice, plural, Stack, Time, Untrusted } from "@/ui";

import type { Proof } from "./proof";
import { proofLooks } from "./ProofMark";
import css from "./Timeline.module.css";

const signatures = { valid: "Valid (Ed25519)", invalid: "Invalid", uncheckable: "Not checked" };

export function ProofVerdict({ proof }: { proof: Proof | undefined }): ReactElement {
  const { label, tone, icon } = proofLooks[proof?.status ?? "checking"];
  const verified = proof?.status === "verified" && "Your browser found this entry in the signed log. It is shown from the bytes that were hashed.";
  return (
    <Notice tone={tone} icon={icon} title={label}>
      {verified || (proof?.reason && <Untrusted text={proof.reason} />)}
    </Notice>
  );
}

/** What a verdict rests on. */
export function ProofWorkings({ proof: { checkpoint, proven, leaf } }: { proof: Proof }): ReactElement {
  return (
    <details className={css.workings}>
      <summary>Bytes and hashes</summary>
      <Stack gap={3}>
        {proven && <CodeBlock label="The entry's bytes" copy exact maxHeight={220} text={proven.entry} />}
        <Facts
          items={[
            ["Their hash", leaf && <span className="mono">{btoa(String.fromCharCode(...leaf))}</span>],
            ["Proof", proven && plural(proven.proof.length, "hash", "hashes")],
            ["Root", checkpoint && <span className="mono">{checkpoint.root}</span>],
            ["Log size", checkpoint && count(checkpoint.size)],
            ["Signed", checkpoint && <Time at={timestampFromDate(checkpoint.time)} as="date" />],
            ["Signature", checkpoint && signatures[checkpoint.signature]],
          ]}
        />
      </Stack>
    </details>
  );
}
