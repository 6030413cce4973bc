import { CircleAlert, CircleCheck, Download, Upload, X } from "lucide-react";
import type { ReactElement, ReactNode } from "react";

import { messageOf } from "@/api";
import { Button, bytes, Meter, Untrusted } from "@/ui";

import css from "./Files.module.css";
import { type Transfer, useTransfers } from "./transfers";

export function TransferList({ sandboxId }: { sandboxId: string }): ReactNode {
  const transfers = useTransfers(sandboxId);
  return (
    transfers.length > 0 && (
      <ul className={css.transfers} aria-label="Transfers">
        {transfers.map((each) => <Item key={each.id} transfer={each} />)}
      </ul>
    )
  );
}

function Item({ transfer: { way, name, moved, size, state, error, dismiss } }: { transfer: Transfer }): ReactElement {
  const Icon = { going: way === "upload" ? Upload : Download, done: CircleCheck, failed: CircleAlert }[state];
  return (
    <li data-tone={{ going: "accent", done: "good", failed: "bad" }[state]}>
      <Icon />
      <strong><Untrusted text={name} cut /></strong>
      <div className={css.progress}>
        {state === "going" && size !== undefined && <Meter label={`Progress of the ${way}`} value={moved} max={size} tone="accent" />}
        {state === "going" && <span className="muted numeric nowrap">{bytes(moved)}{size !== undefined && ` of ${bytes(size)}`}</span>}
        {state === "done" && <span role="status" className="muted">{way === "upload" ? "Uploaded" : "Downloaded"}</span>}
        {state === "failed" && <span role="alert"><Untrusted text={messageOf(error)} /></span>}
      </div>
      <Button variant="quiet" size="small" icon={X} label={state === "going" ? `Cancel the ${way}` : "Dismiss"} onClick={dismiss} />
    </li>
  );
}
