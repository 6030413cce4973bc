import type { ReactElement } from "react";

import { Exact } from "@/preview";

import css from "./Act.module.css";
import type { Pair } from "./form";

/** An agent's names and values, in order. No value can pass for another row. */
export function Pairs({ pairs, lines }: { pairs: readonly Pair[]; lines?: boolean }): ReactElement {
  return (
    <dl className={css.pairs}>
      {pairs.map(([name, value], index) => (
        <div key={index}>
          <dt>
            <Exact text={name} />
          </dt>
          <dd>
            <Exact text={value} lines={lines} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
