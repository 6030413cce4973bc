import { LogIn } from "lucide-react";
import type { ReactElement } from "react";

import { root } from "@/api/address";
import { CodeBlock, LinkButton, Stack } from "@/ui";

import css from "./signin.module.css";

/** The ways in that the instance has. */
export function Ways({ oidc, next, primary }: { oidc: boolean; next?: string; primary: boolean }): ReactElement {
  return (
    <>
      {oidc && (
        <>
          <LinkButton plain variant={primary ? "primary" : "default"} size="large" icon={LogIn} href={`${root}/_/auth/oidc?${new URLSearchParams({ next: next ?? "" })}`}>
            Continue with single sign-on
          </LinkButton>
          <p className={css.or}>or use a one-time link</p>
        </>
      )}
      <Stack gap={2}>
        <CodeBlock label="The command that prints a sign-in link" text="glovebox console" copy />
        <p className={css.hint}>Run this where your key is set, and open the link that it prints.</p>
      </Stack>
    </>
  );
}
