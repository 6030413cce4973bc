import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { Annotation, Compartment, EditorState } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers, placeholder as hint } from "@codemirror/view";
import { CircleAlert } from "lucide-react";
import { type CSSProperties, type ReactElement, type Ref, useEffect, useEffectEvent, useId, useImperativeHandle, useLayoutEffect, useRef } from "react";

import { classes, Untrusted } from "@/ui";

import css from "./Editor.module.css";
import type { Fault } from "./faults";
import { languages } from "./languages";
import { type Mark, marks, setMarks } from "./marks";
import { replacing } from "./replacing";
import { theme } from "./theme";

export interface EditorHandle {
  /** Puts the cursor on a line, and shows it. */
  goTo: (line: number) => void;
}

export interface EditorProps {
  label: string;
  value: string;
  /** Without it the text is read-only. */
  onValue?: (value: string) => void;
  /** Default `yaml`. */
  language?: keyof typeof languages;
  faults?: readonly Fault[];
  /** A line to point out. */
  mark?: Mark;
  placeholder?: string;
  /** Default 8, or 1 if read-only. */
  minLines?: number;
  /** Beyond this it scrolls. Default `60dvh`. */
  maxHeight?: string;
  /** No frame, for the whole body of a card. */
  flush?: boolean;
  /** For Ctrl-S or ⌘S. */
  onSave?: () => void;
  ref?: Ref<EditorHandle>;
}

const settings = new Compartment();
const fromProps = Annotation.define<boolean>();
const mostListed = 50;

/** A code editor. Tab leaves it, as it does any field; Ctrl-] and Ctrl-[ indent. */
export function Editor({ label, value, onValue, language = "yaml", faults = [], mark, placeholder = "", minLines, maxHeight = "60dvh", flush, onSave, ref }: EditorProps): ReactElement {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const listId = useId();
  const readOnly = !onValue;
  const invalid = faults.length > 0;
  const changed = useEffectEvent((text: string) => onValue?.(text));
  const save = useEffectEvent(() => {
    onSave?.();
    return onSave !== undefined;
  });
  const initial = useEffectEvent(() => value);

  useLayoutEffect(() => {
    const made = new EditorView({
      parent: parent.current ?? undefined,
      doc: initial(),
      extensions: [
        theme,
        marks,
        lineNumbers(),
        highlightSpecialChars({ addSpecialChars: /[\u00a0\u200b-\u200f\u202a-\u202c\u2060\u2068]/ }),
        history(),
        indentOnInput(),
        bracketMatching(),
        replacing,
        keymap.of([{ key: "Mod-s", run: () => save() }, ...defaultKeymap, ...historyKeymap]),
        settings.of([]),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((each) => each.annotation(fromProps))) changed(state.doc.toString());
        }),
      ],
    });
    view.current = made;
    return () => made.destroy();
  }, []);

  useLayoutEffect(() => {
    const described: Record<string, string> = invalid ? { "aria-invalid": "true", "aria-describedby": listId } : {};
    view.current?.dispatch({
      effects: settings.reconfigure([
        languages[language],
        EditorState.readOnly.of(readOnly),
        EditorView.editable.of(!readOnly),
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0", ...described }),
        placeholder ? hint(placeholder) : [],
      ]),
    });
  }, [label, language, readOnly, placeholder, invalid, listId]);

  useLayoutEffect(() => {
    const state = view.current?.state;
    if (!state || state.doc.eq(state.toText(value))) return;
    view.current?.dispatch({ changes: { from: 0, to: state.doc.length, insert: value }, annotations: fromProps.of(true) });
  }, [value]);

  // Marks follow the text as it is edited, so they are set anew only when they change.
  const marked = JSON.stringify(invalid ? faults.map(({ line, message }) => ({ line, tone: "bad", title: message })) : mark ? [mark] : []);
  const shown = readOnly && value;
  useEffect(() => view.current?.dispatch({ effects: setMarks.of(JSON.parse(marked) as Mark[]) }), [marked, shown]);

  const goTo = (line: number): void => {
    if (!view.current) return;
    const { doc } = view.current.state;
    const { from, text } = doc.line(Math.max(1, Math.min(line, doc.lines)));
    const anchor = from + text.length - text.trimStart().length;
    view.current.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    view.current.focus();
  };
  useImperativeHandle(ref, () => ({ goTo }));

  const sizes = { "--editor-least": `calc(${minLines ?? (readOnly ? 1 : 8)} * 1.7em + 20px)`, "--editor-most": maxHeight } as CSSProperties;
  return (
    <div className={classes(css.editor, !flush && css.framed, readOnly && !flush && css.readOnly)} style={sizes}>
      <div ref={parent} className={css.text} />
      <div aria-live="polite">
        {invalid && (
          <ul id={listId} className={css.faults} aria-label="Errors">
            {faults.slice(0, mostListed).map(({ line, message }, index) => (
              <li key={index}>
                <button type="button" onClick={() => goTo(line)}>
                  <CircleAlert />
                  {line > 0 && <span className={css.line}>Line {line}</span>}
                  <Untrusted text={message} lines />
                </button>
              </li>
            ))}
            {faults.length > mostListed && <li className={css.rest}>And {faults.length - mostListed} more.</li>}
          </ul>
        )}
      </div>
    </div>
  );
}
