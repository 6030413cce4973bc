import { Check, Copy } from "lucide-react";
import { type ReactElement, useEffect, useState } from "react";
import { Link } from "wouter";

import { Button } from "./Button";
import { classes } from "./classes";
import css from "./Copy.module.css";
import { shortId } from "./format";
import { toast } from "./Toast";
import { Untrusted } from "./Untrusted";

/** Copies text. Without children it shows only its icon. */
export function CopyButton({ text, label = "Copy", children }: { text: string; label?: string; children?: string }): ReactElement {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = copied ? setTimeout(() => setCopied(false), 1500) : undefined;
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      toast("The browser does not let this page copy. Select the text instead.", "bad");
    }
  };
  const look = children ? {} : ({ variant: "quiet", size: "small", label: copied ? "Copied" : label } as const);
  return (
    <Button {...look} icon={copied ? Check : Copy} onClick={() => void copy()}>
      {children}
    </Button>
  );
}

/** An object's id, shortened unless `whole`. */
export function Id({ id, href, whole, copy }: { id: string; href?: string; whole?: boolean; copy?: boolean }): ReactElement {
  const text = whole ? id : shortId(id);
  return (
    <span className={css.id}>
      <span className="mono" title={id}>
        {href ? <Link href={href}>{text}</Link> : text}
      </span>
      {copy && <CopyButton text={id} label="Copy id" />}
    </span>
  );
}

interface CodeProps {
  text: string;
  label: string;
  copy?: boolean;
  /** As for {@link Untrusted}. */
  exact?: boolean;
  /** Scroll sideways, where lines would otherwise wrap. */
  nowrap?: boolean;
  /** In pixels. Default 420. */
  maxHeight?: number;
}

/** A block of code or output, whoever wrote it. */
export function CodeBlock({ text, label, copy, exact, nowrap, maxHeight = 420 }: CodeProps): ReactElement {
  return (
    <div className={css.block}>
      <pre className={classes(nowrap && css.nowrap)} style={{ maxHeight }} tabIndex={0} role="group" aria-label={label}>
        <Untrusted text={text} lines exact={exact} />
      </pre>
      {copy && <CopyButton text={text} label={`Copy: ${label}`} />}
    </div>
  );
}
