import { ApprovalService } from "@gen/v1/approval_pb";
import { LogOut, Monitor, Moon, Search, Sun } from "lucide-react";
import { type ReactElement, useEffect, useState } from "react";
import { Link, useLocation } from "wouter";

import { addressOf, useIdentity, useRead } from "@/api";
import { signOut } from "@/api/session";
import { admits, groups, sectionAt } from "@/routes";
import { Button, Kbd, Select, sentence, toastError, Untrusted } from "@/ui";
import { setTitle } from "@/ui/title";

import logo from "./logo.svg";
import css from "./Sidebar.module.css";
import { chooseTheme, chosenTheme, themes } from "./theme";

const themeIcons = { system: Monitor, light: Sun, dark: Moon };

export function Sidebar({ onGoTo }: { onGoTo?: () => void }): ReactElement {
  const { tenant, tenants, procedures, owner, role, operator } = useIdentity();
  const [path] = useLocation();
  const waiting = useWaiting();
  return (
    <div className={css.sidebar}>
      <div className={css.brand}>
        <img src={logo} alt="" width={30} height={30} />
        <div>
          <strong>Glovebox</strong>
          <span>{tenant}</span>
        </div>
      </div>
      {tenants.length > 1 && <Select aria-label="Tenant" value={tenant} options={tenants} onValue={(name) => location.assign(addressOf("/", name))} />}
      {onGoTo && (
        <button type="button" className={css.goTo} onClick={onGoTo} aria-keyshortcuts="Control+K Meta+K">
          <Search />
          <span>Go to…</span>
          <Kbd>{navigator.userAgent.includes("Mac") ? "⌘ K" : "Ctrl K"}</Kbd>
        </button>
      )}
      <nav aria-label="Main" className={css.nav}>
        {groups.map(({ name, sections }) => {
          const open = sections.filter((section) => admits(procedures, section));
          return (
            open.length > 0 && (
              <div key={name}>
                {name && <div className={css.group}>{name}</div>}
                {open.map((section) => (
                  <Link key={section.path} href={section.path} aria-current={section === sectionAt(path) ? "page" : undefined}>
                    <section.icon />
                    {section.label}
                    {section.path === "/approvals" && waiting && (
                      <span className={css.count}>
                        {waiting}
                        <span className="unseen"> pending</span>
                      </span>
                    )}
                  </Link>
                ))}
              </div>
            )
          );
        })}
      </nav>
      <div className={css.person}>
        <div>
          <Untrusted text={owner} cut />
          <span>{operator ? "Operator" : sentence(role)}</span>
        </div>
        <ThemeButton />
        <Button variant="quiet" size="small" icon={LogOut} label="Sign out" onClick={() => void signOut().catch(toastError)} />
      </div>
    </div>
  );
}

/** How many approvals are pending, or empty. The tab's title shows it too. */
function useWaiting(): string {
  const { data } = useRead(ApprovalService.method.listApprovals, { state: "pending", pageSize: 99 }, { every: 30_000, whileHidden: true });
  const waiting = data?.items.length ? `${data.items.length}${data.nextPageToken && "+"}` : "";
  useEffect(() => setTitle({ waiting }), [waiting]);
  return waiting;
}

function ThemeButton(): ReactElement {
  const [theme, setTheme] = useState(chosenTheme);
  const next = themes[(themes.indexOf(theme) + 1) % themes.length] ?? "system";
  const change = (): void => {
    chooseTheme(next);
    setTheme(next);
  };
  return <Button variant="quiet" size="small" icon={themeIcons[theme]} label={`Theme: ${theme}. Switch to ${next}`} onClick={change} />;
}
