import type { ReactElement } from "react";

import { classes, plural } from "@/ui";

import type { Rows } from "./csv";
import { Exact } from "./Exact";
import css from "./preview.module.css";

/** Rows as a table, whose head is the first. A row that is wider than the head loses nothing. */
export function Sheet({ table: { rows, more }, height }: { table: Rows; height: number }): ReactElement {
  const [head = [], ...body] = rows;
  const columns = Array.from({ length: Math.max(...rows.map((row) => row.length)) }, (_, column) => ({
    column,
    look: classes(body.every((row) => /^[-+]?[\d.,]*%?$/.test(row[column] ?? "")) && css.number),
  }));
  return (
    <>
      <div className={css.sheet} style={{ maxHeight: height }} role="group" aria-label="Rows" tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map(({ column, look }) => (
                <th key={column} scope="col" className={look}>
                  {head[column] ? <Exact text={head[column]} /> : <span className="unseen">Column {column + 1}</span>}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {body.map((row, index) => (
              <tr key={index}>
                {columns.map(({ column, look }) => (
                  <td key={column} className={look}>
                    <Exact text={row[column] ?? ""} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <div className={css.strip} data-tone={more ? "warn" : "neutral"}>
        <span>{more ? `Only the first ${plural(body.length, "row")}. The text has more.` : `${plural(body.length, "row")}, ${plural(columns.length, "column")}`}</span>
      </div>
    </>
  );
}
