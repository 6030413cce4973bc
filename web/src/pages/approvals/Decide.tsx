import { type Approval, ApprovalService } from "@gen/v1/approval_pb";
import { TenantService } from "@gen/v1/tenant_pb";
import { ArrowRight, Check, CircleCheck, CircleSlash, CircleX, Eye, type LucideIcon, TriangleAlert, X } from "lucide-react";
import { type ComponentProps, type KeyboardEvent, type ReactElement, useEffect, useRef, useState } from "react";

import { refreshService, tenant, useCan, useChange, useIdentity, useRead } from "@/api";
import { Button, Input, Kbd, Notice, Refusal, type Tone, Untrusted } from "@/ui";

import css from "./Decide.module.css";
import { useDraft } from "./draft";
import { useLetters } from "./letters";
import { isUnspent, lateness, obstacleTo, type Standing, standingOf } from "./standing";

const { approve, deny } = ApprovalService.method;
const longestReason = 500;
/** A press this soon after a button appears was meant for what was there before. */
const steadyMs = 500;
const chord = /Mac|iP/.test(navigator.platform) ? "⌘ ↵" : "Ctrl ↵";

type Choice = "approve" | "deny";

/** The bar that decides an approval, and then says what came of it. It never moves on by itself. */
export function Decide({ approval, onNext }: { approval: Approval; onNext: (() => void) | undefined }): ReactElement {
  const identity = useIdentity();
  const may = useCan(approve);
  const twoPerson = useRead(TenantService.method.getTenant, { name: tenant }, { enabled: may }).data?.settings?.twoPerson ?? false;
  const changes = { approve: useChange(approve), deny: useChange(deny) };
  const [reason, setReason] = useDraft(approval.id);
  const [typing, setTyping] = useState(false);
  const [sending, setSending] = useState<Choice>();
  const [tried, setTried] = useState<{ choice: Choice; error: unknown }>();

  const decide = async (choice: Choice, comment: string): Promise<void> => {
    if (sending) return;
    setSending(choice);
    setTyping(false);
    setTried(undefined);
    let error: unknown;
    try {
      const after = await changes[choice].mutateAsync({ id: approval.id, comment });
      if (!lateness(after, choice === "approve", identity.keyId)) setReason("");
    } catch (failure) {
      error = failure;
    }
    await refreshService(ApprovalService.name);
    setTried({ choice, error });
    setSending(undefined);
  };

  const pending = approval.state === "pending";
  // If it closes under somebody who is typing, the field stays, or their next letters would be commands.
  const choosing = may && (pending || typing);
  // After an error, a grant that still stands may only mean that the denial never arrived.
  const late = tried && !(tried.error && tried.choice === "deny" && isUnspent(approval)) && lateness(approval, tried.choice === "approve", identity.keyId);
  const next = onNext && (
    <Steady key={approval.state} icon={ArrowRight} onPress={onNext}>
      Next <Kbd>N</Kbd>
    </Steady>
  );
  return (
    <div className={css.bar} role="group" aria-label="Decision">
      {late ? (
        <Notice tone="bad">
          <Untrusted text={late} />
        </Notice>
      ) : (
        <Refusal error={tried?.error} />
      )}
      {!pending && !choosing && !sending && reason && (
        <Notice title="Your reason was not sent">
          <Untrusted text={reason} />
        </Notice>
      )}
      {choosing && (
        <Choices
          reason={reason}
          obstacle={pending ? obstacleTo(approval, identity, twoPerson) : "This stopped waiting while you were typing, so your reason will not be sent."}
          closed={!pending}
          sending={sending}
          onReason={setReason}
          onTyping={setTyping}
          onChoice={(choice) => void decide(choice, reason.trim())}
        />
      )}
      <div className={css.row} hidden={pending && may}>
        <Status standing={pending ? { tone: "accent", title: "Waiting for an approver", text: `As ${identity.role}, you can see this but not decide it.` } : standingOf(approval)} />
        {may && isUnspent(approval) && (
          <Steady variant="danger" busy={sending === "deny"} onPress={() => void decide("deny", "its approval was withdrawn")}>
            Withdraw
          </Steady>
        )}
        {!(pending && may) && next}
      </div>
    </div>
  );
}

const icons: Record<Tone, LucideIcon> = { good: CircleCheck, bad: CircleX, warn: TriangleAlert, neutral: CircleSlash, accent: Eye };

function Status({ standing: { tone, title, text } }: { standing: Standing }): ReactElement {
  const Icon = icons[tone];
  return (
    <div className={css.status} data-tone={tone} role="status">
      <Icon />
      <div>
        <strong>
          <Untrusted text={title} />
        </strong>
        <Untrusted text={text} />
      </div>
    </div>
  );
}

/** A button that ignores the second half of a double press, and a key that is held down. */
function Steady({ onPress, ...button }: ComponentProps<typeof Button> & { onPress: () => void }): ReactElement {
  const [steady, setSteady] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSteady(true), steadyMs);
    return () => clearTimeout(timer);
  }, []);
  return (
    <Button
      {...button}
      aria-disabled={!steady || button.busy || undefined}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
      onClick={() => steady && onPress()}
    />
  );
}

interface ChoicesProps {
  reason: string;
  /** Why it cannot be approved. */
  obstacle: string | undefined;
  /** Whether it cannot be denied either. */
  closed: boolean;
  sending: Choice | undefined;
  onReason: (reason: string) => void;
  onTyping: (typing: boolean) => void;
  onChoice: (choice: Choice) => void;
}

// A or D only chooses. It takes a chord to decide, which no word typed into the wrong window has.
function Choices({ reason, obstacle, closed, sending, onReason, onTyping, onChoice }: ChoicesProps): ReactElement {
  const field = useRef<HTMLInputElement>(null);
  const [chosen, setChosen] = useState<Choice>();
  const choose = (choice: Choice) => (event: { repeat: boolean }) => {
    if (event.repeat) return;
    field.current?.focus();
    setChosen(choice);
  };
  useLetters({ a: !closed && !obstacle && choose("approve"), d: !closed && choose("deny") });

  const over = [...reason.trim()].length - longestReason;
  const open = { approve: over <= 0 && !obstacle && sending !== "deny", deny: over <= 0 && !closed && sending !== "approve" };
  const press = (event: KeyboardEvent<HTMLInputElement>): void => {
    if (event.key === "Escape") event.currentTarget.blur();
    else if (event.repeat && chosen && event.key === chosen[0]) event.preventDefault();
    else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat && chosen && open[chosen]) onChoice(chosen);
  };
  const remark = over > 0 ? `A reason may have ${longestReason} characters. This has ${over} too many.` : obstacle;
  return (
    <>
      {remark && !sending && <Notice tone={over > 0 ? "bad" : "neutral"}>{remark}</Notice>}
      <span className="unseen" aria-live="polite">
        {chosen && `Press Control and Enter to ${chosen}, or Escape.`}
      </span>
      <div className={css.choices} data-chosen={chosen}>
        <Input
          ref={field}
          aria-label="Reason"
          aria-invalid={over > 0 || undefined}
          placeholder={{ approve: "Add a note, if you like", deny: "Tell the agent why", none: "Add a reason…" }[chosen ?? "none"]}
          value={reason}
          readOnly={sending !== undefined}
          onValue={(text) => {
            onTyping(true);
            onReason(text);
          }}
          onKeyDown={press}
          onFocus={() => onTyping(true)}
          onBlur={() => {
            onTyping(false);
            setChosen(undefined);
          }}
        />
        <Steady className={css.deny} size="large" variant={chosen === "deny" ? "destroy" : "danger"} icon={X} disabled={!open.deny} busy={sending === "deny"} onPress={() => onChoice("deny")}>
          Deny {chosen !== "approve" && <Kbd>{chosen ? chord : "D"}</Kbd>}
        </Steady>
        <Steady
          className={css.approve}
          size="large"
          variant={chosen === "deny" ? "default" : "good"}
          icon={Check}
          disabled={!open.approve}
          busy={sending === "approve"}
          onPress={() => onChoice("approve")}
        >
          Approve {chosen !== "deny" && <Kbd>{chosen ? chord : "A"}</Kbd>}
        </Steady>
      </div>
    </>
  );
}
