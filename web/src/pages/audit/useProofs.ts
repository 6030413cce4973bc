import { AuditService, type Entry } from "@gen/v1/audit_pb";
import { useEffect, useEffectEvent, useState } from "react";

import { call, messageOf, tenant } from "@/api";

import { openCheckpoint } from "./checkpoint";
import { mostHeld } from "./logWindow";
import { judge, type Proof } from "./proof";

/** What one call of GetProofs takes. */
const mostAsked = 50;
/** Rows that only pass by while the list scrolls are not worth a call each. */
const gapMs = 150;
const retryMs = 5000;

export type Proofs = ReadonlyMap<bigint, Proof>;

let auditKey: string | undefined;

/** Checks the proofs of the entries that are shown. It remembers the latest, and those that failed. */
export function useProofs(shown: Entry[]): Proofs {
  const [proofs, setProofs] = useState<Proofs>(new Map());
  const [round, setRound] = useState({ failed: false });
  const due = shown.filter((entry) => !proofs.get(entry.number)?.checkpoint && proofs.get(entry.number)?.status !== "failed");
  const latestDue = useEffectEvent(() => [...new Map(due.map((entry) => [entry.number, entry])).values()].slice(0, mostAsked));
  const anyDue = due.length > 0;

  useEffect(() => {
    if (!anyDue) return undefined;
    const stop = new AbortController();
    const check = async (): Promise<void> => {
      const entries = latestDue();
      const finish = (found: [bigint, Proof][], failed: boolean): void => {
        if (stop.signal.aborted) return;
        setProofs((known) => new Map([...forgetOldest(known), ...found]));
        setRound({ failed });
      };
      try {
        finish(await prove(entries, stop.signal), false);
      } catch (error) {
        finish(entries.map((entry) => [entry.number, { status: "unchecked", reason: `The proof could not be fetched. ${messageOf(error)}` }]), true);
      }
    };
    const timer = setTimeout(() => void check(), round.failed ? retryMs : gapMs);
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [anyDue, round]);
  return proofs;
}

function forgetOldest(known: Proofs): [bigint, Proof][] {
  const all = [...known];
  const failed = all.filter(([, proof]) => proof.status === "failed");
  return [...failed.slice(-mostHeld), ...all.filter(([, proof]) => proof.status !== "failed").slice(-mostHeld)];
}

async function prove(entries: Entry[], signal: AbortSignal): Promise<[bigint, Proof][]> {
  auditKey ??= (await call(AuditService.method.getAuditKey, {}, { signal })).key;
  const reply = await call(AuditService.method.getProofs, { numbers: entries.map((entry) => entry.number) }, { signal });
  const checkpoint = await openCheckpoint(reply.checkpoint, auditKey);
  const provenOf = (entry: Entry) => reply.entries.find((proven) => proven.number === entry.number);
  return Promise.all(entries.map(async (entry) => [entry.number, await judge(entry, tenant, checkpoint, provenOf(entry))]));
}
