import { useQuery } from "@tanstack/react-query";
import { type ReactElement, type ReactNode, useMemo, useState } from "react";

import { bytes, count, countHidden, Failure, plural, Segmented, Skeleton } from "@/ui";

import { parseRows, separatorOf } from "./csv";
import { textOf } from "./decode";
import { Panel } from "./Panel";
import { HexParts, TextParts } from "./Parts";
import { Picture } from "./Picture";
import css from "./preview.module.css";
import { isModest, rasterOf } from "./raster";
import { Sheet } from "./Sheet";
import { readStart, type Source, type Start } from "./start";

interface Props {
  /** Only its ending counts, and only to tell a table from other text. */
  name: string;
  /** Of the whole file. */
  size?: number | bigint;
  /** In pixels, until it is expanded. Default 480. */
  height?: number;
  /** Buttons for its bar, such as a download. */
  actions?: ReactNode;
}

/** Reads the start of a file and previews it. `id` names the bytes: it reads again only for another. */
export function StreamPreview({ id, source, ...props }: Props & { id: string; source: Source }): ReactElement {
  const { data, error, refetch } = useQuery({
    queryKey: ["preview", id],
    queryFn: ({ signal }) => readStart(source, signal),
    // Each read is in the audit log.
    staleTime: "static",
    gcTime: 0,
  });
  if (data) return <Preview key={id} {...props} {...data} />;
  return (
    <Panel title="Preview" actions={props.actions}>
      {error ? <Failure error={error} retry={refetch} /> : <Skeleton />}
    </Panel>
  );
}

type View = "Image" | "Table" | "Text" | "Hex";

function examine(name: string, { content, cut }: Start) {
  const raster = rasterOf(content);
  const text = raster ? undefined : textOf(content, cut);
  const separator = text && separatorOf(name, text);
  const table = text && separator ? parseRows(text, separator, cut) : undefined;
  const hidden = text ? countHidden(text.replaceAll("\r\n", "\n").replace(/^\uFEFF/, ""), true) : 0;
  const drawn = raster && isModest(raster) && !cut;
  const views: [View, ...View[]] = drawn ? ["Image", "Hex"] : table ? ["Table", "Text", "Hex"] : text === undefined ? ["Hex", "Text"] : ["Text", "Hex"];
  const kind = raster ? `${raster.format}, ${count(raster.width)} × ${count(raster.height)}` : text === undefined ? "Binary" : /^\s*</.test(text) ? "Markup, as source" : "";
  const remarks = [raster && !drawn && "This image is too large to draw.", hidden > 0 && `${plural(hidden, "hidden character")}, marked in red.`];
  return { views, kind, table, remarks: remarks.filter(Boolean) };
}

/** Shows an agent's file as an image, a table, text or hex. Nothing in it is ever parsed as markup. */
export function Preview({ name, size, content, cut, height = 480, actions }: Props & Start): ReactElement {
  const { views, kind, table, remarks } = useMemo(() => examine(name, { content, cut }), [name, content, cut]);
  const [chosen, setChosen] = useState<View>();
  const view = chosen && views.includes(chosen) ? chosen : views[0];
  const whole = cut ? size : content.length;
  const empty = content.length === 0;
  return (
    <Panel
      title="Preview"
      note={[kind, whole !== undefined && bytes(whole)].filter(Boolean).join(" · ")}
      actions={
        <>
          {!empty && <Segmented label="View" value={view} options={views.map((each) => [each, each] as const)} onValue={setChosen} />}
          {actions}
        </>
      }
    >
      {(cut || remarks.length > 0) && (
        <div className={css.strip} data-tone="warn">
          {[cut && `Only the first ${bytes(content.length)} is shown. Download it to see the rest.`, ...remarks].filter(Boolean).join(" ")}
        </div>
      )}
      {empty && <p className={css.nothing}>This file is empty.</p>}
      {view === "Image" && <Picture content={content} height={height} />}
      {view === "Table" && table && <Sheet table={table} height={height} />}
      {view === "Text" && !empty && <TextParts content={content} height={height} />}
      {view === "Hex" && <HexParts content={content} height={height} />}
    </Panel>
  );
}
