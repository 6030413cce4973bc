import type { ReactElement, ReactNode } from "react";

import { Button } from "./Button";
import { CodeBlock } from "./Copy";
import { Dialog } from "./Dialog";
import { Notice } from "./States";

interface Props {
  title: string;
  /** What it is, such as `key`. */
  noun: string;
  secret: string;
  onClose: () => void;
  children: ReactNode;
}

/** Shows a secret that the API will never give again. */
export function ShownOnce({ title, noun, secret, onClose, children }: Props): ReactElement {
  const done = (
    <Button variant="primary" onClick={onClose}>
      Done
    </Button>
  );
  return (
    <Dialog title={title} onClose={onClose} footer={done}>
      <Notice tone="warn">Copy the {noun} now. It is not shown again.</Notice>
      <CodeBlock label={`The ${noun}`} text={secret} copy />
      <p className="muted small">{children}</p>
    </Dialog>
  );
}
