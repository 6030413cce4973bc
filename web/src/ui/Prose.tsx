import type { ReactElement } from "react";

import { Untrusted } from "./Untrusted";

/** One of the API's remarks as a sentence, with what it puts between backticks as code. It can quote an agent. */
export function Prose({ text }: { text: string }): ReactElement {
  const started = /^[a-z]+ /.test(text) ? text.charAt(0).toUpperCase() + text.slice(1) : text;
  const pieces = (/[.!?]$/.test(started) ? started : `${started}.`).split(/`([^`]+)`/);
  return (
    <>
      {pieces.map((piece, index) =>
        index % 2 === 1 ? (
          <code key={index}>
            <Untrusted text={piece} />
          </code>
        ) : (
          <Untrusted key={index} text={piece} />
        ),
      )}
    </>
  );
}
