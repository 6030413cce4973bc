import { ShieldCheck } from "lucide-react";
import { type ReactElement, useEffect } from "react";
import { useLocation, useRoute } from "wouter";

import { Card, classes, Empty, Kbd, Page, useMedia, useParam } from "@/ui";

import { Detail } from "./Detail";
import { filters, Inbox } from "./Inbox";
import css from "./index.module.css";
import { useLetters } from "./letters";
import { useRows } from "./rows";

/** The inbox beside one approval. Only the address says which, so no arrival or decision can change it. */
export default function Approvals(): ReactElement {
  const [, navigate] = useLocation();
  const id = useRoute("/approvals/:id")[1]?.id;
  const [asked] = useParam("state");
  const filter = filters.find((each) => each === asked) ?? "pending";
  const rows = useRows(filter);
  const both = useMedia("(width >= 1080px)");

  const hrefOf = (to?: string, state: string = filter): string => `/approvals${to ? `/${to}` : ""}${state === "pending" ? "" : `?state=${state}`}`;
  const all = rows.data ?? [];
  const at = all.findIndex((row) => row.id === id);
  const open = (row: { id: string } | undefined): void => row && navigate(hrefOf(row.id), { replace: id !== undefined });
  const next = [...all.slice(at + 1), ...all.slice(0, Math.max(0, at))].find(({ state }) => state === "pending");
  useLetters({ j: () => open(all[at + 1]), k: () => open(all[Math.max(0, at - 1)]), n: () => open(next) });

  const first = both && !id ? (filter === "pending" ? next : all[0]) : undefined;
  const firstHref = first && hrefOf(first.id);
  useEffect(() => {
    if (firstHref) navigate(firstHref, { replace: true });
  }, [firstHref, navigate]);

  const alone = !both && id !== undefined;
  const split = both && (id !== undefined || all.length > 0);
  const keys = (
    <span className={css.keys} aria-hidden>
      <Kbd>J</Kbd>
      <Kbd>K</Kbd> to move
    </span>
  );
  return (
    <div className={classes(alone && css.alone)}>
      <Page fill title="Approvals" description={!alone && "What agents have asked to do. None of it happens until it is approved."} actions={split && keys}>
        <Card flush className={css.card}>
          <div className={classes(css.panes, split && css.both)}>
            {!alone && <Inbox rows={rows} filter={filter} selected={id} hrefOf={hrefOf} onFilter={(state) => navigate(hrefOf(undefined, state), { replace: true })} />}
            {id ? (
              <Detail key={id} id={id} back={alone ? hrefOf() : undefined} onNext={next && (() => open(next))} />
            ) : (
              split && (
                <Empty icon={ShieldCheck} title="No approval is open">
                  The exact act, why it stopped and what the task did before will show here.
                </Empty>
              )
            )}
          </div>
        </Card>
      </Page>
    </div>
  );
}
