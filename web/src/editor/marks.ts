import { type Extension, RangeSet, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, gutterLineClass, GutterMarker } from "@codemirror/view";

import type { Tone } from "@/ui";

/** A line that stands out, in the text and in the gutter. */
export interface Mark {
  line: number;
  tone: Tone;
  title?: string;
}

class Flag extends GutterMarker {
  constructor(tone: Tone) {
    super();
    this.elementClass = `cm-flag cm-flag-${tone}`;
  }
}

export const setMarks = StateEffect.define<Mark[]>();

// CodeMirror's own lint markers are data: images, which the content security policy refuses.
export const marks: Extension = StateField.define<{ lines: DecorationSet; flags: RangeSet<Flag> }>({
  create: () => ({ lines: Decoration.none, flags: RangeSet.empty }),
  update({ lines, flags }, { effects, changes, newDoc }) {
    const given = effects.find((effect) => effect.is(setMarks))?.value as Mark[] | undefined;
    if (!given) return { lines: lines.map(changes), flags: flags.map(changes) };
    const placed = given.filter(({ line }) => line > 0).map((mark) => ({ ...mark, at: newDoc.line(Math.min(mark.line, newDoc.lines)).from }));
    return {
      lines: Decoration.set(
        placed.map(({ at, tone, title = "" }) => Decoration.line({ class: "cm-marked", attributes: { "data-tone": tone, title } }).range(at)),
        true,
      ),
      flags: RangeSet.of(
        placed.map(({ at, tone }) => new Flag(tone).range(at)),
        true,
      ),
    };
  },
  provide: (field) => [EditorView.decorations.from(field, ({ lines }) => lines), gutterLineClass.from(field, ({ flags }) => flags)],
});
