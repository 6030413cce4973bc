import { type ReactElement, useState } from "react";

import { Checkbox, Loaded, shortId, Untrusted } from "@/ui";

import { nameOf } from "../keys/standing";
import { useKeyList } from "../keys/useKeyList";
import css from "./packs.module.css";

/** Picks among the keys that call packs. Those picked earlier are offered too, so that they can be dropped. */
export function KeyChoice({ value, onValue }: { value: string[]; onValue: (ids: string[]) => void }): ReactElement {
  const [earlier] = useState(value);
  return (
    <div className={css.keys} role="group" aria-label="Keys">
      <Loaded read={useKeyList()} lines={2}>
        {(keys) =>
          keys
            .filter((key) => earlier.includes(key.id) || (!key.revokedAt && ["agent", "runner", "admin"].includes(key.role)))
            .map((key) => (
              <Checkbox
                key={key.id}
                label={<Untrusted text={nameOf(key)} />}
                hint={<Untrusted text={[key.revokedAt ? "revoked" : key.role, key.owner, shortId(key.id)].filter(Boolean).join(" · ")} />}
                checked={value.includes(key.id)}
                onValue={(checked) => onValue(checked ? [...value, key.id] : value.filter((id) => id !== key.id))}
              />
            ))
        }
      </Loaded>
    </div>
  );
}
