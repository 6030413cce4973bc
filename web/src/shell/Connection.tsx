import { LogIn } from "lucide-react";
import type { ReactElement } from "react";

import { useConnectionLost } from "@/api";
import { checkIdentity } from "@/api/cache";
import { reconnect } from "@/api/live";
import { signInAddress } from "@/api/session";
import { Button, LinkButton, Spinner, useSettled } from "@/ui";

import css from "./Connection.module.css";

/** Says when the page is no longer current. */
export function Connection({ signedOut, unanswered }: { signedOut: boolean; unanswered: boolean }): ReactElement {
  const lost = useConnectionLost() || unanswered;
  // One that is mended at once, as when a replica restarts, is not worth a word.
  const lasting = useSettled(lost, 1000) && lost;
  const retry = (): void => {
    reconnect();
    checkIdentity();
  };
  return (
    <div role="status" className={css.place}>
      {signedOut ? (
        <div className={css.banner} data-tone="bad">
          <LogIn />
          <span>You have been signed out.</span>
          <LinkButton plain size="small" href={signInAddress()}>
            Sign in
          </LinkButton>
        </div>
      ) : (
        lasting && (
          <div className={css.banner} data-tone="warn">
            <Spinner />
            <span>Connection lost. This page may be out of date.</span>
            <Button size="small" onClick={retry}>
              Reconnect
            </Button>
          </div>
        )
      )}
    </div>
  );
}
