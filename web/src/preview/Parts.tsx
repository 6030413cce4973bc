import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactElement, type ReactNode, useMemo, useState } from "react";

import { Button, classes, count } from "@/ui";

import { Clamp } from "./Clamp";
import { hexBetween, textBetween } from "./decode";
import { Exact } from "./Exact";
import css from "./preview.module.css";

const textPart = 64 << 10;
const hexPart = 4 << 10;

interface Props {
  content: Uint8Array;
  /** As for {@link Clamp}. */
  height: number;
}

/** Bytes of any length as text, a part at a time. */
export function TextParts({ content, height }: Props): ReactElement {
  return (
    <Parts length={content.length} each={textPart} height={height}>
      {(from, to) => <Text content={content} from={from} to={to} />}
    </Parts>
  );
}

function Text({ content, from, to }: { content: Uint8Array; from: number; to: number }): ReactElement {
  const text = useMemo(() => textBetween(content, from, to), [content, from, to]);
  return (
    <pre className={css.text}>
      <Exact text={text} lines />
    </pre>
  );
}

/** Bytes of any length in hex, a part at a time. */
export function HexParts({ content, height }: Props): ReactElement {
  return (
    <Parts length={content.length} each={hexPart} height={height}>
      {(from, to) => (
        <>
          <pre className={classes(css.text, css.hexWide)}>{hexBetween(content, from, to, 16)}</pre>
          <pre className={classes(css.text, css.hexNarrow)}>{hexBetween(content, from, to, 8)}</pre>
        </>
      )}
    </Parts>
  );
}

function Parts({ length, each, height, children }: { length: number; each: number; height: number; children: (from: number, to: number) => ReactNode }): ReactElement {
  const [chosen, setChosen] = useState(0);
  const parts = Math.max(1, Math.ceil(length / each));
  const part = Math.min(chosen, parts - 1);
  return (
    <>
      {parts > 1 && (
        <div className={css.strip} data-tone="warn">
          <span aria-live="polite">
            Part {count(part + 1)} of {count(parts)}
          </span>
          <Button size="small" icon={ChevronLeft} label="Previous part" onClick={() => setChosen((part + parts - 1) % parts)} />
          <Button size="small" icon={ChevronRight} label="Next part" onClick={() => setChosen((part + 1) % parts)} />
        </div>
      )}
      <Clamp height={height}>{children(part * each, (part + 1) * each)}</Clamp>
    </>
  );
}
