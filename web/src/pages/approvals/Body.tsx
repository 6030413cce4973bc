import { Download } from "lucide-react";
import { memo, type ReactElement, useState } from "react";

import { save } from "@/api";
import { Clamp, Exact, HexParts, Panel, TextParts } from "@/preview";
import { Button, bytes, Notice, Refusal, Segmented, sentence, toastError } from "@/ui";

import css from "./Act.module.css";
import type { Json } from "./json";
import { Pairs } from "./Pairs";
import { type Payload, type Reading, readWhole } from "./payload";

type View = "JSON" | "Form" | "Expanded" | "Raw" | "Hex";

const height = 300;

function viewsOf({ content, expansion, text, json, form }: Payload): View[] {
  if (!content) return [];
  const formatted: View[] = json ? ["JSON"] : form ? ["Form"] : [];
  if (expansion) return [...formatted, "Expanded", "Raw", "Hex"];
  return text === undefined ? ["Hex", "Raw"] : [...formatted, "Raw", "Hex"];
}

/** A request's body or a call's arguments. */
export function Body({ id, reading: { payload, readAll, busy, error } }: { id: string; reading: Reading }): ReactElement {
  const { noun, size, sha256, isPack, content, whole, expansion, text, json, form } = payload;
  const views = viewsOf(payload);
  const [chosen, setChosen] = useState<View>();
  const view = views.find((each) => each === chosen) ?? views[0];
  const [saving, setSaving] = useState(false);
  const download = async (): Promise<void> => {
    setSaving(true);
    try {
      save(`${id}.${noun}`, whole && content ? content.slice() : await readWhole(id, size));
    } catch (failure) {
      toastError(failure);
    }
    setSaving(false);
  };
  const readButton = (
    <Button size="small" busy={busy} onClick={readAll}>
      Read all {bytes(size)}
    </Button>
  );
  const Expanded = text === undefined ? HexParts : TextParts;
  return (
    <Panel
      title={sentence(noun)}
      note={expansion ? `${bytes(size)}, compressed` : bytes(size)}
      actions={
        <>
          {view && <Segmented label="View" value={view} options={views.map((each) => [each, each] as const)} onValue={setChosen} />}
          <Button variant="quiet" size="small" icon={Download} label={`Download the ${noun}`} busy={saving} onClick={() => void download()} />
        </>
      }
    >
      {!whole && (
        <div className={css.cut}>
          {isPack ? (
            <Notice action={readButton}>Not shown: git's pack of the commits and files that are pushed.</Notice>
          ) : (
            <Notice tone={busy ? "neutral" : "bad"} title={content ? "Cut off" : "Not shown"} action={readButton}>
              {content ? `${bytes(size - content.length)} more follow, and would be sent too.` : "Its bytes are not text."}
            </Notice>
          )}
          <Refusal error={error} />
        </div>
      )}
      {view === "JSON" && json && <Tokens json={json} />}
      {view === "Form" && form && (
        <Clamp height={height}>
          <Pairs pairs={form} lines />
        </Clamp>
      )}
      {view === "Expanded" && expansion && <Expanded content={expansion.content} height={height} />}
      {view === "Raw" && content && <TextParts content={content} height={height} />}
      {view === "Hex" && content && <HexParts content={content} height={height} />}
      <div className={css.hash} title={sha256}>
        SHA-256 {sha256}
      </div>
    </Panel>
  );
}

const Tokens = memo(function Tokens({ json }: { json: Json }): ReactElement {
  return (
    <Clamp height={height}>
      <pre className={css.code}>
        {json.tokens.map(({ kind, text }, index) =>
          kind === "mark" ? (
            text
          ) : (
            <span key={index} className={css[kind]}>
              <Exact text={text} />
            </span>
          ),
        )}
      </pre>
    </Clamp>
  );
});
