import { type MouseEvent, type ReactElement, type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";

import type { List, Read } from "@/api";

import { Button } from "./Button";
import { classes } from "./classes";
import { Loaded } from "./States";
import css from "./Table.module.css";

export interface Column<Item> {
  /** Empty for a column of buttons. */
  name: string;
  cell: (item: Item) => ReactNode;
  /** It takes the spare width, and cuts its text short. All other columns stay on one line. */
  grow?: boolean;
  /** For numbers. */
  right?: boolean;
  /** Left out on a phone. */
  wide?: boolean;
}

interface Props<Item> {
  label: string;
  columns: (Column<Item> | false)[];
  rowKey: (item: Item) => string;
  /** The page that a row leads to. The first cell becomes its link, so it must hold no other. */
  href?: (item: Item) => string;
}

export function Table<Item>({ label, columns, rowKey, href, rows }: Props<Item> & { rows: readonly Item[] }): ReactElement {
  const [, navigate] = useLocation();
  const shown = columns.filter((column) => column !== false);
  const look = (column: Column<Item>): string => classes(column.grow && css.grow, (column.right || !column.name) && css.right, column.wide && css.wide);
  const open = (event: MouseEvent, item: Item): void => {
    const target = event.target as Element;
    if (href && !target.closest("a, button, input, dialog") && getSelection()?.isCollapsed) navigate(href(item));
  };
  return (
    <div className={css.scroller} role="group" aria-label={label} tabIndex={href ? undefined : 0}>
      <table className={css.table} aria-label={label}>
        <thead>
          <tr>
            {shown.map((column) => (
              <th key={column.name} scope="col" className={look(column)}>
                {column.name || <span className="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((item) => (
            <tr key={rowKey(item)} className={href && css.linked} onClick={(event) => open(event, item)}>
              {shown.map((column, index) => (
                <td key={column.name} className={look(column)}>
                  {href && index === 0 ? (
                    <Link href={href(item)} className={css.link}>
                      {column.cell(item)}
                    </Link>
                  ) : (
                    column.cell(item)
                  )}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** How many rows of a list that was read whole are drawn at a time. */
const rowsAtOnce = 200;

/** A table with its loading, error and empty states, and a button for further pages. */
export function ListTable<Item>({ list, empty, ...table }: Props<Item> & { list: Read<Item[]> & Partial<List<Item>>; empty: ReactNode }): ReactElement {
  const [drawn, setDrawn] = useState(rowsAtOnce);
  const cut = !("more" in list) && (list.data?.length ?? 0) > drawn;
  const more = cut ? () => setDrawn(drawn + rowsAtOnce) : list.more;
  return (
    <Loaded read={list}>
      {(rows) => (
        <>
          {rows.length > 0 ? <Table {...table} rows={cut ? rows.slice(0, drawn) : rows} /> : !more && empty}
          {more && (
            <div className={css.more}>
              <Button variant="quiet" size="small" busy={list.loadingMore} onClick={more}>
                Show more
              </Button>
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}
