import type { Pack } from "@gen/tools/v1/pack_pb";
import { type ReactElement, useMemo, useState } from "react";

import { Preview, textOf } from "@/preview";
import { Badge, bytes, Card, Segmented, Untrusted } from "@/ui";
import { Diff } from "@/ui/Diff";

import css from "./packs.module.css";
import { isolationOf, kindOf, shortDigest } from "./words";

const aspects: [string, (pack: Pack) => string][] = [
  ["Version", (pack) => pack.version],
  ["Digest", (pack) => shortDigest(pack.digest)],
  ["Risk", (pack) => pack.risk],
  ["Kind", kindOf],
  ["Isolation", (pack) => pack.approval?.terms?.isolation || isolationOf(pack)],
  ["Trust", (pack) => pack.trust],
  ["Request", ({ conduct }) => `${conduct?.method ?? ""} ${conduct?.url ?? ""}`.trim()],
  ["Target", ({ conduct }) => conduct?.targetHosts.join(", ") ?? ""],
  ["Policy", ({ conduct }) => conduct?.policy ?? ""],
  ["Credentials", (pack) => pack.secrets.join(", ")],
];

const same = (a?: Uint8Array, b?: Uint8Array): boolean => a !== undefined && a.length === b?.length && a.every((byte, index) => byte === b[index]);

/** The version that waits, beside the approved one. */
export function Changes({ approved, next }: { approved: Pack; next: Pack }): ReactElement {
  const contents = ({ files }: Pack): Map<string, Uint8Array> => new Map(files.map(({ path, content }) => [path, content]));
  const [before, after] = [contents(approved), contents(next)];
  const paths = [...new Set([...after.keys(), ...before.keys()])].filter((path) => !same(before.get(path), after.get(path)));
  const rows = aspects.map(([name, read]) => ({ name, was: read(approved), is: read(next) })).filter(({ was, is }) => was || is);
  return (
    <>
      <Card flush>
        <table className={css.versions} aria-label="Versions">
          <thead>
            <tr>
              <td />
              <th scope="col">Approved, in use</th>
              <th scope="col">Waiting</th>
            </tr>
          </thead>
          <tbody>
            {rows.map(({ name, was, is }) => (
              <tr key={name}>
                <th scope="row">{name}</th>
                <td><Untrusted text={was || "None"} exact /></td>
                <td data-tone={was === is ? undefined : "warn"}>
                  {was !== is && <span className="unseen">Changed to </span>}
                  <Untrusted text={is || "None"} exact />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Card>
      {paths.map((path) => (
        <FileChange key={path} path={path} before={before.get(path)} after={after.get(path)} />
      ))}
    </>
  );
}

const views = [
  ["diff", "Diff"],
  ["file", "New file"],
] as const;

function FileChange({ path, before, after }: { path: string; before?: Uint8Array; after?: Uint8Array }): ReactElement {
  const [view, setView] = useState<"diff" | "file">("diff");
  const content = useMemo(() => new Uint8Array(after ?? []), [after]);
  const [was, is] = [new Uint8Array(before ?? []), content].map((each) => (each.length > 0 ? textOf(each, false) : ""));
  const actions = (
    <>
      {!before ? <Badge tone="good">Added</Badge> : !after && <Badge tone="bad">Removed</Badge>}
      {after && <Segmented label={`View of ${path}`} value={view} options={views} onValue={setView} />}
    </>
  );
  return (
    <Card className={css.change} title={<Untrusted text={path} mono />} actions={actions}>
      {view === "file" ? (
        <Preview name={path} content={content} cut={false} />
      ) : was === undefined || is === undefined || (!was && !is) ? (
        <p className="muted small">
          There is no text to compare. It had {bytes(before?.length ?? 0)}, and has {bytes(content.length)}.
        </p>
      ) : (
        <Diff label={`Changes to ${path}`} before={was} after={is} exact />
      )}
    </Card>
  );
}
