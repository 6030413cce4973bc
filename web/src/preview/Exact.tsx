import { Fragment, type ReactNode, useMemo } from "react";

import { Untrusted } from "@/ui";

import { foldPadding } from "./padding";
import css from "./preview.module.css";

/** An agent's text for a person to judge: in the order of its bytes, with hidden characters and padding as marks. */
export function Exact({ text, lines }: { text: string; lines?: boolean }): ReactNode {
  return useMemo(
    () =>
      foldPadding(text).map((piece, index) =>
        typeof piece === "string" ? (
          <Untrusted key={index} text={piece} lines={lines} exact />
        ) : (
          <Fragment key={index}>
            <mark className={css.padding} title="Blank space, folded">
              {piece.words}
            </mark>
            {lines && piece.breaks && "\n"}
          </Fragment>
        ),
      ),
    [text, lines],
  );
}
