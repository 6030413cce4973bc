import { Lock, Menu, Search, SearchX } from "lucide-react";
import { type ReactElement, Suspense, useEffect, useRef, useState } from "react";
import { useLocation } from "wouter";

import { tenant, useIdentity } from "@/api";
import { admits, sectionAt } from "@/routes";
import { Button, Card, Empty, LinkButton, Page, Skeleton } from "@/ui";

import { Boundary } from "./Boundary";
import { Connection } from "./Connection";
import css from "./Frame.module.css";
import { GoTo } from "./GoTo";
import logo from "./logo.svg";
import { Sidebar } from "./Sidebar";

/** The sidebar, or on a narrow screen a bar with a drawer, around the page that the address names. */
export function Frame(connection: { signedOut: boolean; unanswered: boolean }): ReactElement {
  const [path] = useLocation();
  const [goingTo, setGoingTo] = useState(false);
  const drawer = useRef<HTMLDialogElement>(null);
  const main = useRef<HTMLElement>(null);
  const section = sectionAt(path);

  useEffect(() => void scrollTo(0, 0), [path]);
  useEffect(() => {
    const press = (event: KeyboardEvent): void => {
      if (event.key !== "k" || !(event.metaKey || event.ctrlKey) || event.defaultPrevented) return;
      event.preventDefault();
      setGoingTo(true);
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, []);

  return (
    <div className={css.frame}>
      <Button className={css.skip} onClick={() => main.current?.focus()}>
        Skip to the page
      </Button>
      <aside className={css.side}>
        <Sidebar onGoTo={() => setGoingTo(true)} />
      </aside>
      <header className={css.bar}>
        <Button variant="quiet" icon={Menu} label="Menu" onClick={() => drawer.current?.showModal()} />
        <img src={logo} alt="" width={22} height={22} />
        <strong>{tenant}</strong>
        <Button variant="quiet" icon={Search} label="Go to" onClick={() => setGoingTo(true)} />
      </header>
      <dialog
        ref={drawer}
        className={css.drawer}
        aria-label="Menu"
        onClick={({ target, currentTarget }) => (target === currentTarget || (target as Element).closest("a")) && currentTarget.close()}
      >
        <Sidebar />
      </dialog>
      <main ref={main} className={css.main} tabIndex={-1}>
        <Connection {...connection} />
        <Boundary key={section?.path}>
          <Suspense fallback={<Skeleton lines={6} />}>
            <Current />
          </Suspense>
        </Boundary>
      </main>
      {goingTo && <GoTo onClose={() => setGoingTo(false)} />}
    </div>
  );
}

function Current(): ReactElement {
  const [path] = useLocation();
  const { procedures, role } = useIdentity();
  const section = sectionAt(path);
  if (section && admits(procedures, section)) return <section.page />;
  const home = <LinkButton href="/">Go to the overview</LinkButton>;
  return (
    <Page title={section?.label ?? "Not found"}>
      <Card>
        {section ? (
          <Empty icon={Lock} title="You may not see this" action={home}>
            Your role here is {role}. An admin or an operator can give you more.
          </Empty>
        ) : (
          <Empty icon={SearchX} title="No page has this address" action={home} />
        )}
      </Card>
    </Page>
  );
}
