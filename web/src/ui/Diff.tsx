import { structuredPatch } from "diff";
import { Fragment, type ReactElement, useMemo } from "react";

import css from "./Diff.module.css";
import { Untrusted } from "./Untrusted";

interface Line {
  sign: string;
  number: number | undefined;
  text: string;
}

const kinds: Record<string, { tone: string; words: string }> = { "+": { tone: "good", words: "Added: " }, "-": { tone: "bad", words: "Removed: " } };

/** The stretches that differ, with three lines around each. Undefined if there is too much to compare. */
function hunksOf(before: string, after: string, exact: boolean): Line[][] | undefined {
  const ended = (text: string): string => (exact ? text : text.replaceAll("\r\n", "\n")).replace(/([^\n])$/, "$1\n");
  return structuredPatch("", "", ended(before), ended(after), "", "", { context: 3, maxEditLength: 2000 })?.hunks.map(({ lines, newStart }) => {
    let number = newStart;
    return lines.map((line) => ({ sign: line.charAt(0), number: line.startsWith("-") ? undefined : number++, text: line.slice(1) }));
  });
}

interface Props {
  label: string;
  before: string;
  after: string;
  /** A carriage return at a line's end counts, as it does in a script. */
  exact?: boolean;
}

/** What changes from one text to another. The index leaves it out, which keeps its library off the first page. */
export function Diff({ label, before, after, exact = false }: Props): ReactElement {
  const hunks = useMemo(() => hunksOf(before, after, exact), [before, after, exact]);
  if (!hunks?.length) return <p className="muted small">{hunks ? "Only the line ends differ." : "More than 2,000 lines differ, which is too many to show."}</p>;
  return (
    <div className={css.diff} role="group" aria-label={label} tabIndex={0}>
      {hunks.map((lines, hunk) => (
        <Fragment key={hunk}>
          {hunk > 0 && <hr />}
          {lines.map(({ sign, number, text }, index) => (
            <div key={index} className={css.line} data-tone={kinds[sign]?.tone}>
              <span aria-hidden>{number}</span>
              <span aria-hidden>{sign}</span>
              <span>
                {kinds[sign] && <span className="unseen">{kinds[sign].words}</span>}
                <Untrusted text={text} lines exact />
              </span>
            </div>
          ))}
        </Fragment>
      ))}
    </div>
  );
}
