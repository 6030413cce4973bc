import { type ReactElement, useId } from "react";

import { sentence } from "@/ui";

import css from "./RoleChoice.module.css";
import { type Role, roles } from "./roles";

export function RoleChoice({ among, value, onValue }: { among: readonly Role[]; value: Role; onValue: (role: Role) => void }): ReactElement {
  const name = useId();
  return (
    <fieldset className={css.roles}>
      <legend>Role</legend>
      <div>
        {among.map((role) => (
          <label key={role}>
            <input type="radio" name={name} checked={role === value} onChange={() => onValue(role)} />
            <strong>{sentence(role)}</strong> <span>{roles[role]}</span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}
