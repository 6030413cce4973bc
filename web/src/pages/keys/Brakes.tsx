import { type Key, KeyService } from "@gen/v1/key_pb";
import { Ban, OctagonX, Play } from "lucide-react";
import { type ReactElement, useState } from "react";

import { useChange, useIdentity } from "@/api";
import { Button, Card, Confirm, Notice, Refusal, Stack, Time, toast, Untrusted } from "@/ui";

import { nameOf } from "./standing";

/** Says that a key is stopped, and resumes it. */
export function Resume({ of: key }: { of: Key }): ReactElement {
  const { keyId, operator } = useIdentity();
  const resume = useChange(KeyService.method.resumeKey);
  const needsAnother = key.id === keyId && !operator;
  const button = (
    <Button icon={Play} busy={resume.isPending} onClick={() => resume.mutateAsync({ id: key.id }).then(() => toast("The key takes work again."), () => undefined)}>
      Resume key
    </Button>
  );
  return (
    <>
      <Notice tone="bad" icon={OctagonX} title={<>Stopped <Time at={key.stoppedAt} /></>} action={!needsAnother && button}>
        It can read, but starts and changes nothing. {needsAnother && "Another admin must resume it."}
      </Notice>
      <Refusal error={resume.error} />
    </>
  );
}

/** The two ways to end what a key does. A revoked key can still be stopped, since its sandboxes live on. */
export function Brakes({ of: key }: { of: Key }): ReactElement {
  const { keyId, operator } = useIdentity();
  const [asking, setAsking] = useState<"stop" | "revoke">();
  const stop = useChange(KeyService.method.stopKey);
  const revoke = useChange(KeyService.method.revokeKey);
  const own = key.id === keyId;
  const close = (): void => setAsking(undefined);
  const name = <strong><Untrusted text={nameOf(key)} /></strong>;
  return (
    <>
      <Card title="Stop">
        <Stack gap={3}>
          <p className="muted small">
            {key.revokedAt ? "Kills any sandbox that outlived the key." : "Kills its sandboxes, voids its grants, and refuses it new work until it is resumed."}
          </p>
          <div>
            <Button variant="danger" icon={OctagonX} onClick={() => setAsking("stop")}>
              {key.stoppedAt ? "Repeat the stop" : "Stop key"}
            </Button>
          </div>
        </Stack>
      </Card>
      {!key.revokedAt && (
        <Card title="Revoke">
          <Stack gap={3}>
            <p className="muted small">Makes the key useless for good. Its sandboxes live on until they expire, unless you also stop it.</p>
            <div>
              <Button variant="danger" icon={Ban} onClick={() => setAsking("revoke")}>
                Revoke key
              </Button>
            </div>
          </Stack>
        </Card>
      )}
      {asking === "stop" && (
        <Confirm title="Stop this key?" action="Stop its work" onClose={close} onConfirm={() => stop.mutateAsync({ id: key.id })}>
          <Stack gap={3}>
            <p>The sandboxes of {name} are killed, and what they wait for is denied. Resuming brings none of it back.</p>
            {own && (
              <Notice tone="warn" title="You are signed in with this key">
                You will only be able to read, until {operator ? "you resume it" : "another admin resumes it"}.
              </Notice>
            )}
          </Stack>
        </Confirm>
      )}
      {asking === "revoke" && (
        <Confirm title="Revoke this key?" action="Revoke for good" typed={own ? "revoke" : undefined} onClose={close} onConfirm={() => revoke.mutateAsync({ id: key.id })}>
          <Stack gap={3}>
            <p>Every call with {name} is refused from now on, and its open calls end. This cannot be undone.</p>
            {key.memberId && <p>Its member gets a new key by signing in again. To keep them out, block them under Members.</p>}
            {own && (
              <Notice tone="warn" title="You are signed in with this key">
                You will be signed out at once. {!key.memberId && "Make sure that you have another way in."}
              </Notice>
            )}
          </Stack>
        </Confirm>
      )}
    </>
  );
}
