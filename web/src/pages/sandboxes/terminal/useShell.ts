import type { Run } from "@gen/v1/run_pb";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useState } from "react";

import { useIdentity } from "@/api";

import { awaitingShell, findShell, startShell } from "../shells";
import type { Screen } from "./screen";
import { Session, type Status } from "./session";

export interface Shell {
  /** Undefined while there is no shell. */
  status: Status | undefined;
  /** Whether it is still unknown if there is one. */
  looking: boolean;
  start: () => void;
  starting: boolean;
  startError: unknown;
}

/** The signed-in key's one shell in a sandbox. One that is running is joined, and only `start` makes one. */
export function useShell(sandboxId: string, screen: Screen | undefined, wanted: boolean): Shell {
  const { keyId } = useIdentity();
  const [chosen, setChosen] = useState<{ run: Run; byHand: boolean }>();
  const [session, setSession] = useState<Session>();
  const [status, setStatus] = useState<Status>();

  const found = useQuery({
    queryKey: ["shell", sandboxId],
    queryFn: async ({ signal }) => (await findShell(sandboxId, keyId, signal)) ?? null,
    enabled: !chosen,
    gcTime: 0,
  });
  const starter = useMutation({
    // Another window may have started one, or a start whose reply was lost.
    mutationFn: async (on: Screen) => (await findShell(sandboxId, keyId)) ?? startShell(sandboxId, keyId, on.size),
    onSuccess: (run) => setChosen({ run, byHand: true }),
  });
  if (!chosen && found.data) setChosen({ run: found.data, byHand: false });

  useEffect(() => {
    if (!screen || !chosen) return;
    screen.reset();
    screen.engaged = chosen.byHand;
    const made = new Session(screen, chosen.run, setStatus);
    setSession(made);
    return () => made.close();
  }, [screen, chosen]);

  useEffect(() => {
    if (session) session.wanted = wanted;
  }, [session, wanted]);

  const start = (): void => screen && starter.mutate(screen);
  const startUnasked = useEffectEvent(start);
  useEffect(() => {
    if (screen && wanted && awaitingShell.delete(sandboxId)) startUnasked();
  }, [screen, wanted, sandboxId]);

  return { status, looking: !screen || (!status && (found.isPending || Boolean(chosen))), start, starting: starter.isPending, startError: starter.error };
}
