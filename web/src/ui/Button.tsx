import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactElement, ReactNode } from "react";
import { Link } from "wouter";

import css from "./Button.module.css";
import { classes } from "./classes";

interface Look {
  /** A page has at most one `primary`. `danger` is outlined, and `destroy` confirms it. */
  variant?: "default" | "primary" | "quiet" | "good" | "danger" | "destroy";
  size?: "small" | "large";
  icon?: LucideIcon;
  /** Names a button that shows only its icon. */
  label?: string;
  children?: ReactNode;
}

function look({ variant = "default", size, label }: Look, className?: string) {
  return { className: classes(css.button, css[variant], size && css[size], label && css.square, className), "aria-label": label, title: label };
}

export type ButtonProps = Look & ComponentProps<"button"> & { busy?: boolean };

/** A busy button keeps the focus, and ignores clicks. */
export function Button({ variant, size, icon: Icon, label, busy, children, className, onClick, ...rest }: ButtonProps): ReactElement {
  return (
    <button
      type="button"
      {...look({ variant, size, label }, className)}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

/** A link that looks like a button. `href` is a page of the tenant, unless it is `plain`. */
export function LinkButton({ href, plain, icon: Icon, children, ...rest }: Look & { href: string; plain?: boolean }): ReactElement {
  const Anchor = plain ? "a" : Link;
  return (
    <Anchor href={href} {...look(rest)}>
      {Icon && <Icon />}
      {children}
    </Anchor>
  );
}

export function Spinner(): ReactElement {
  return <LoaderCircle className={css.spinner} />;
}

/** A key to press. It is hidden where there is no keyboard. */
export function Kbd({ children }: { children: ReactNode }): ReactElement {
  return (
    <kbd className={css.kbd} aria-hidden>
      {children}
    </kbd>
  );
}
