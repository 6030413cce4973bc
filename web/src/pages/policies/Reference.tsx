import type { ReactElement } from "react";

import { Card, Prose } from "@/ui";

import css from "./Reference.module.css";

export type Entries = [term: string, meaning: string][];

export const policyKeys: Entries = [
  ["egress.allow", "Rules with a `host`, and any of `methods`, `paths`, `port`, `token_scope`, `risk` and `accepts`"],
  ["egress.deny", "Rules that beat every allow rule, each with a `reason`"],
  ["egress.presets", "Downloads for `pip`, `npm`, `go`, `apt` or `git`"],
  ["files", "Paths under `deny`, `read` and `write`. `root: scratch` makes the root writable"],
  ["risk", "What to approve once, before the start"],
  ["limits", "`writes`, `requests` and `upload_mib`, for the whole task"],
];

/** A reminder of what a text may say. */
export function Reference({ entries }: { entries: Entries }): ReactElement {
  return (
    <Card title="Reference">
      <dl className={css.entries}>
        {entries.map(([term, meaning]) => (
          <div key={term}>
            <dt className="mono">{term}</dt>
            <dd>
              <Prose text={meaning} />
            </dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}
