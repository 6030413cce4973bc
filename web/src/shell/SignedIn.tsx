import { Code } from "@connectrpc/connect";
import { ConsoleService } from "@gen/v1/console_pb";
import { type ReactNode, useEffect } from "react";
import { Router } from "wouter";

import { addressOf, codeOf, tenant, useRead } from "@/api";
import { root } from "@/api/address";
import { checkIdentity } from "@/api/cache";
import { IdentityContext } from "@/api/identity";
import { watch } from "@/api/live";
import { followOtherTabs, hasProof, signInAddress } from "@/api/session";
import { Button, LinkButton, Refusal } from "@/ui";

import { Alone } from "./Alone";
import { Frame } from "./Frame";

/** Finds out who is signed in, and shows the tenant's pages or the way to them. */
export function SignedIn(): ReactNode {
  const { data: identity, error, refetch } = useRead(ConsoleService.method.getIdentity, {}, { enabled: hasProof(), every: 30_000 });
  const code = error && codeOf(error);
  const signedOut = !hasProof() || code === Code.Unauthenticated;
  const refused = code === Code.PermissionDenied || code === Code.NotFound;
  const inside = identity?.tenant === tenant && !refused;
  const elsewhere = identity ? !tenant && addressOf("/", identity.tenant) : signedOut && signInAddress();

  useEffect(() => {
    if (elsewhere) location.replace(elsewhere);
  }, [elsewhere]);
  useEffect(() => {
    const stop = new AbortController();
    if (inside && !signedOut) void watch(stop.signal);
    return () => stop.abort();
  }, [inside, signedOut]);
  useEffect(() => {
    const stop = new AbortController();
    // Whoever signs out leaves nothing to read in their other tabs.
    followOtherTabs(() => (hasProof() ? checkIdentity() : location.replace(signInAddress())), stop.signal);
    return () => stop.abort();
  }, []);

  if (elsewhere) return null;
  if (refused || (identity && !inside)) {
    return (
      <Alone title={`No access to ${tenant}`} description="You are signed in, but not to the tenant that this address belongs to.">
        <LinkButton plain variant="primary" size="large" href={signInAddress()}>
          Sign in again
        </LinkButton>
        <LinkButton plain size="large" href={`${root}/`}>
          Go to your tenant
        </LinkButton>
      </Alone>
    );
  }
  if (!identity) {
    return (
      error && (
        <Alone title="The console cannot start">
          <Refusal error={error} />
          <Button size="large" onClick={() => void refetch()}>
            Try again
          </Button>
        </Alone>
      )
    );
  }
  // The page stays when a sign-in expires, so that nothing typed is lost.
  return (
    <IdentityContext value={identity}>
      <Router base={addressOf("/")}>
        <Frame signedOut={signedOut} unanswered={code === Code.Unavailable} />
      </Router>
    </IdentityContext>
  );
}
