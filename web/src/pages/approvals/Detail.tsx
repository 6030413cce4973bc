import { timestampMs } from "@bufbuild/protobuf/wkt";
import { type Approval, ApprovalService } from "@gen/v1/approval_pb";
import { ArrowLeft, EyeOff, Timer } from "lucide-react";
import { type ReactElement, useEffect, useMemo, useRef } from "react";

import { useRead } from "@/api";
import { Exact } from "@/preview";
import { Badge, LinkButton, Loaded, Notice, Risk, State, Time, Untrusted, useNow } from "@/ui";

import { Act } from "./Act";
import { Context } from "./Context";
import { Decide } from "./Decide";
import css from "./Detail.module.css";
import { headlineOf } from "./headline";
import { usePayload } from "./payload";
import { warningsOf } from "./warnings";

interface Props {
  id: string;
  /** The inbox's address, where it is not in view. */
  back: string | undefined;
  /** Opens the next pending approval, if there is one. */
  onNext: (() => void) | undefined;
}

/** One approval. It is mounted anew for each, so that nothing chosen or typed carries over. */
export function Detail({ id, back, onNext }: Props): ReactElement {
  const read = useRead(ApprovalService.method.getApproval, { id }, { every: 15_000 });
  return (
    <article className={css.detail} aria-label="Approval">
      {back && (
        <div className={css.back}>
          <LinkButton href={back} variant="quiet" size="small" icon={ArrowLeft}>
            Inbox
          </LinkButton>
        </div>
      )}
      <Loaded read={read} lines={8}>
        {(approval) => (
          <>
            <Sheet approval={approval} />
            <Decide approval={approval} onNext={onNext} />
          </>
        )}
      </Loaded>
    </article>
  );
}

function Sheet({ approval }: { approval: Approval }): ReactElement {
  const reading = usePayload(approval);
  const payload = reading?.payload;
  const warnings = useMemo(() => warningsOf(approval, payload), [approval, payload]);
  const { kind, verb, target } = headlineOf(approval);
  const header = useRef<HTMLElement>(null);
  // The arrow keys then scroll it, and Tab need not pass every row of the inbox.
  useEffect(() => {
    if (document.activeElement?.matches("body, li > a[aria-current]")) header.current?.focus({ preventScroll: true });
  }, []);
  return (
    <div className={css.scroller} role="group" aria-label="What is asked" tabIndex={0}>
      <header ref={header} className={css.header} tabIndex={-1}>
        <div className={css.badges}>
          <State state={approval.state} />
          <Badge>{kind}</Badge>
          {approval.risks.map((risk) => (
            <Risk key={risk} risk={risk} />
          ))}
          <TimeLeft approval={approval} />
        </div>
        <h2>
          <span className="muted">
            <Untrusted text={verb.slice(0, 80)} exact />
          </span>{" "}
          <Exact text={target.length > 260 ? `…${target.slice(-260)}` : target} />
        </h2>
        <p className={css.why}>
          Asked <Time at={approval.createdAt} /> for{" "}
          <strong>
            <Untrusted text={approval.owner} />
          </strong>
          . {approval.reason && <Untrusted text={`It stopped because ${approval.reason}.`} />}
        </p>
      </header>
      <div className={css.columns}>
        <div className={css.act}>
          {warnings.length > 0 && (
            <Notice tone="warn" title="Look closely">
              <ul className={css.warnings} aria-label="Warnings">
                {warnings.map((warning) => (
                  <li key={warning}>
                    <Untrusted text={warning} exact />
                  </li>
                ))}
              </ul>
            </Notice>
          )}
          {approval.withheld && (
            <Notice icon={EyeOff} title="The content is withheld from you">
              The task is labelled {approval.labels.join(", ")}. Only a key or a member that is cleared for that can see what it wrote, or approve it.
            </Notice>
          )}
          <Act approval={approval} reading={reading} />
        </div>
        <Context approval={approval} />
      </div>
    </div>
  );
}

function TimeLeft({ approval: { expiresAt, state } }: { approval: Approval }): ReactElement | undefined {
  const now = useNow();
  return (
    expiresAt && (
      <span className={css.left} data-tone={timestampMs(expiresAt) - now < 60_000 ? "bad" : "neutral"}>
        <Timer />
        <span>
          <Time at={expiresAt} as="left" /> left{state !== "pending" && " to use it"}
        </span>
      </span>
    )
  );
}
