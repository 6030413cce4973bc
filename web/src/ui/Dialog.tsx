import { X } from "lucide-react";
import { type FormEvent, type ReactElement, type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";

import { Button, type ButtonProps } from "./Button";
import { classes } from "./classes";
import css from "./Dialog.module.css";
import { Field, Input } from "./Field";
import { Refusal } from "./States";
import { toastError } from "./Toast";

interface Props {
  title: string;
  description?: ReactNode;
  wide?: boolean;
  onClose: () => void;
  children?: ReactNode;
}

/** A modal, open for as long as it is rendered. The focus starts on its first field. */
export function Dialog({ title, description, wide, onClose, footer, onSubmit, children }: Props & { footer?: ReactNode; onSubmit?: () => void }): ReactElement {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("input:enabled, select:enabled, textarea:enabled")?.focus();
    return () => element?.close();
  }, []);
  const submit = (event: FormEvent): void => {
    event.preventDefault();
    event.stopPropagation();
    onSubmit?.();
  };
  const Frame = onSubmit ? "form" : "div";
  return (
    <dialog
      ref={dialog}
      className={classes(css.dialog, wide && css.wide)}
      aria-labelledby={id}
      // The ref is empty once React has removed it, or hidden it while another page loads.
      onClose={(event) => event.target === dialog.current && !event.currentTarget.open && onClose()}
    >
      <Frame className={css.frame} onSubmit={submit}>
        <div className={css.header}>
          <div>
            <h2 id={id}>{title}</h2>
            {description && <p className="muted small">{description}</p>}
          </div>
          <Button variant="quiet" size="small" icon={X} label="Close" onClick={onClose} />
        </div>
        <div className={css.body}>{children}</div>
        {footer && <div className={css.footer}>{footer}</div>}
      </Frame>
    </dialog>
  );
}

interface FormProps extends Props {
  /** The words on the button, such as `Create key`. */
  action: string;
  variant?: ButtonProps["variant"];
  disabled?: boolean;
  /** Stay open after success, for a caller that shows a result in its place. */
  stay?: boolean;
  /** What it throws is shown, and the form keeps what was typed. */
  onSubmit: () => Promise<unknown>;
}

/** A dialog that makes one change, and closes once that has worked. */
export function FormDialog({ action, variant = "primary", disabled, stay, onSubmit, children, ...dialog }: FormProps): ReactElement {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<unknown>();
  const dismissed = useRef(false);
  const dismiss = (): void => {
    dismissed.current = busy;
    dialog.onClose();
  };
  const submit = async (): Promise<void> => {
    if (busy || disabled) return;
    setBusy(true);
    setError(undefined);
    try {
      await onSubmit();
      // Another dialog may have taken its place by now.
      if (!stay && !dismissed.current) dialog.onClose();
    } catch (failure) {
      if (dismissed.current) toastError(failure);
      else setError(failure);
    }
    setBusy(false);
  };
  const footer = (
    <>
      <Refusal error={error} />
      <Button onClick={dismiss}>Cancel</Button>
      <Button type="submit" variant={variant} busy={busy} disabled={disabled}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog {...dialog} onClose={dismiss} footer={footer} onSubmit={() => void submit()}>
      {children}
    </Dialog>
  );
}

interface ConfirmProps extends Pick<FormProps, "title" | "action" | "onClose" | "children"> {
  /** A name that must be typed first, for what cannot be undone. */
  typed?: string;
  onConfirm: () => Promise<unknown>;
}

/** Asks before something is destroyed. Its children say what will follow. */
export function Confirm({ typed, onConfirm, children, ...dialog }: ConfirmProps): ReactElement {
  const [text, setText] = useState("");
  return (
    <FormDialog {...dialog} variant="destroy" disabled={typed !== undefined && text !== typed} onSubmit={onConfirm}>
      <div>{children}</div>
      {typed !== undefined && (
        <Field label={`Type ${typed} to confirm`}>
          <Input mono value={text} onValue={setText} />
        </Field>
      )}
    </FormDialog>
  );
}
