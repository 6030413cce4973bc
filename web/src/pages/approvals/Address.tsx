import type { ReactElement, ReactNode } from "react";

import { Clamp, Exact, Panel } from "@/preview";

import css from "./Act.module.css";
import { fieldsOf, type Pair } from "./form";
import { Pairs } from "./Pairs";
import { splitUrl, unescaped } from "./url";

/** A method and a URL as they are sent, with the host marked. What it encodes is spelled out below. */
export function Address({ title, note, method, url }: { title: string; note?: ReactNode; method: string; url: string }): ReactElement {
  const { before = url, host = "", port = "", path = "", query = "" } = splitUrl(url) ?? {};
  const decoded = (name: string, text: string): Pair[] => (unescaped(text) === text ? [] : [[name, unescaped(text)]]);
  const fields = fieldsOf(query.slice(1))?.map(([name, value]): Pair => [`?${name}`, value]);
  const pairs = [...decoded("path", path), ...(fields && fields.length > 1 ? fields : decoded("query", query))];
  return (
    <Panel title={title} note={note}>
      <Clamp height={200}>
        <pre className={css.address}>
          <strong>
            <Exact text={method} />
          </strong>{" "}
          <span className="muted">
            <Exact text={before} />
          </span>
          <strong className={css.host}>
            <Exact text={host + port} />
          </strong>
          <span className={css.path}>
            <Exact text={path + query} />
          </span>
        </pre>
        {pairs.length > 0 && (
          <div className={css.decoded}>
            <Pairs pairs={pairs} />
          </div>
        )}
      </Clamp>
    </Panel>
  );
}
