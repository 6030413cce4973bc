import { ArrowRight, type LucideIcon } from "lucide-react";
import { type KeyboardEvent, type ReactElement, useId, useState } from "react";
import { useLocation } from "wouter";

import { useIdentity } from "@/api";
import { admits, sections } from "@/routes";
import { Dialog, Input } from "@/ui";

import css from "./GoTo.module.css";

/** The pages that an id leads to, by its kind. */
const pagesOfIds: Record<string, [noun: string, path: string]> = {
  sbx: ["sandbox", "/sandboxes"],
  task: ["task", "/tasks"],
  apr: ["approval", "/approvals"],
  art: ["artifact", "/artifacts"],
};

function byId(text: string): { label: string; icon: LucideIcon; path: string }[] {
  const [id, kind = ""] = /\b([a-z]+)_[0-9a-z]{26}\b/.exec(text) ?? [];
  const page = Object.hasOwn(pagesOfIds, kind) && pagesOfIds[kind];
  return page ? [{ label: `Open this ${page[0]}`, icon: ArrowRight, path: `${page[1]}/${id}` }] : [];
}

/** Jumps to a page by its name, or to an object by its id. */
export function GoTo({ onClose }: { onClose: () => void }): ReactElement {
  const { procedures } = useIdentity();
  const [, navigate] = useLocation();
  const [text, setText] = useState("");
  const [chosen, setChosen] = useState(0);
  const id = useId();
  const wanted = text.trim().toLowerCase();
  const found = [...byId(wanted), ...sections.filter((section) => admits(procedures, section) && section.label.toLowerCase().includes(wanted))];

  const go = (path: string | undefined): void => {
    if (!path) return;
    onClose();
    navigate(path);
  };
  const move = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || found.length === 0) return;
    event.preventDefault();
    const next = (chosen + step + found.length) % found.length;
    setChosen(next);
    document.getElementById(`${id}-${next}`)?.scrollIntoView({ block: "nearest" });
  };
  return (
    <Dialog title="Go to" onClose={onClose} onSubmit={() => go(found[chosen]?.path)}>
      <Input
        role="combobox"
        aria-label="A page or an id"
        aria-expanded={found.length > 0}
        aria-controls={id}
        aria-activedescendant={found.length > 0 ? `${id}-${chosen}` : undefined}
        placeholder="A page, or the id of a sandbox, task, approval or artifact"
        value={text}
        onValue={(value) => {
          setText(value);
          setChosen(0);
        }}
        onKeyDown={move}
      />
      {found.length === 0 && <p className="muted small">No page has that name, and it is not a whole id.</p>}
      <ul id={id} role="listbox" aria-label="Pages" className={css.list} hidden={found.length === 0}>
        {found.map(({ label, icon: Icon, path }, index) => (
          <li key={path} id={`${id}-${index}`} role="option" aria-selected={index === chosen} onClick={() => go(path)} onPointerMove={() => setChosen(index)}>
            <Icon />
            {label}
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
