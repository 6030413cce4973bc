import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

import { styleNonce } from "@/ui";

const flag = (tone: string) => ({ color: `var(--${tone})`, backgroundColor: `var(--${tone}-tint)`, boxShadow: `inset 3px 0 var(--${tone}-solid)` });

export const theme: Extension = [
  EditorView.cspNonce.of(styleNonce),
  EditorView.theme({
    "&": { maxHeight: "var(--editor-most)", fontSize: "var(--editor-size)" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: "var(--mono)", fontVariantLigatures: "none", lineHeight: "1.7", overflow: "auto" },
    ".cm-content": { minHeight: "var(--editor-least)", padding: "10px 0", caretColor: "var(--text)" },
    ".cm-line": { padding: "0 var(--space-3) 0 var(--space-2)" },
    ".cm-gutters": { border: "none", backgroundColor: "var(--editor-ground)", color: "var(--text-muted)" },
    ".cm-lineNumbers .cm-gutterElement": { minWidth: "42px", padding: "0 var(--space-2) 0 var(--space-3)" },
    ".cm-placeholder": { color: "var(--text-muted)" },
    ".cm-specialChar": { padding: "0 2px", borderRadius: "3px", backgroundColor: "var(--warn-tint)", color: "var(--warn)" },
    "&.cm-focused .cm-matchingBracket": { backgroundColor: "var(--pressed)" },
    ".cm-marked": { backgroundColor: "var(--tone-tint)" },
    ".cm-flag-neutral, .cm-flag-accent": flag("accent"),
    ".cm-flag-good": flag("good"),
    ".cm-flag-warn": flag("warn"),
    ".cm-flag-bad": flag("bad"),
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: [tags.propertyName, tags.keyword], color: "var(--accent)" },
      { tag: tags.string, color: "var(--good)" },
      { tag: [tags.labelName, tags.typeName], color: "var(--warn)" },
      { tag: [tags.comment, tags.punctuation, tags.meta], color: "var(--text-muted)" },
    ]),
  ),
];
