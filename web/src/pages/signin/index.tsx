import { useQuery } from "@tanstack/react-query";
import { type ReactElement, useState } from "react";

import { addressOf, readSettings } from "@/api";
import { Alone } from "@/shell/Alone";
import { Button, LinkButton, Notice, Refusal, Skeleton, Stack } from "@/ui";

import { settle, takeArrival } from "./arrival";
import { spentLink, wordsFor } from "./refusals";
import { Ways } from "./Ways";
import { Who } from "./Who";

const arrival = takeArrival();
// A link that is opened on this page changes only the fragment.
addEventListener("hashchange", () => location.reload());

const once = { retry: false, staleTime: "static", networkMode: "always" } as const;

export default function SignIn(): ReactElement {
  const [agreed, setAgreed] = useState(false);
  const standing = useQuery({ queryKey: ["sign-in", agreed], queryFn: () => settle(arrival, agreed), ...once });
  const settings = useQuery({ queryKey: ["sign-in settings"], queryFn: readSettings, ...once });

  // Leaving the page cuts off what is still being read.
  const failed = !standing.data?.entered && [standing, settings].find((query) => query.error);
  if (failed) {
    return (
      <Alone title="Sign in to Glovebox">
        <Refusal error={failed.error} />
        <Button size="large" onClick={() => void failed.refetch()}>
          Try again
        </Button>
      </Alone>
    );
  }
  if (!standing.data || standing.data.entered || !settings.data) {
    return (
      <Alone title={arrival.token ? "Signing you in" : "Sign in to Glovebox"}>
        <Skeleton lines={3} />
      </Alone>
    );
  }

  const { current, lapsed, offered, spent } = standing.data;
  const replaced = current ?? lapsed;
  if (replaced && offered) {
    const effect = current ? "This link signs you out of the current one." : "This link is not for who was signed in here.";
    return (
      <Alone title="Switch to another sign-in?" description={`${effect} Go on only if you asked for it yourself.`}>
        <Stack gap={2}>
          <Who label={current ? "Signed in now" : "Signed in before"} person={replaced} />
          <Who label="This link" person={offered} />
        </Stack>
        <Stack gap={2}>
          <LinkButton plain variant="primary" size="large" href={addressOf("/", replaced.tenant)}>
            {current ? "Stay signed in" : "Ignore this link"}
          </LinkButton>
          <Button size="large" onClick={() => setAgreed(true)}>
            Switch
          </Button>
        </Stack>
      </Alone>
    );
  }

  const refusal = spent ? spentLink : arrival.error && wordsFor(arrival.error);
  return (
    <Alone title="Sign in to Glovebox" description={!refusal && "See and approve what your agents do."}>
      {refusal && (
        <Notice tone="bad" title={refusal.title}>
          {refusal.advice}
        </Notice>
      )}
      {current && (
        <Stack gap={2}>
          <Who label="Signed in now" person={current} />
          <LinkButton plain variant="primary" size="large" href={addressOf("/", current.tenant)}>
            Open the console
          </LinkButton>
        </Stack>
      )}
      <Ways oidc={settings.data.oidc} next={arrival.next} primary={!current} />
    </Alone>
  );
}
