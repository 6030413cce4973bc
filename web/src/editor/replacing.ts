import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";

/**
 * Types over a selection, or inserts several lines, without the browser's help. Chromium
 * would carry the old colours over in style attributes, which the content security policy refuses.
 */
export const replacing: Extension = EditorView.domEventHandlers({
  beforeinput(event, view) {
    const selection = getSelection();
    const { data } = event;
    if (event.inputType !== "insertText" || event.isComposing || data === null || selection?.rangeCount !== 1) return false;
    const range = selection.getRangeAt(0);
    if (!view.contentDOM.contains(range.commonAncestorContainer)) return false;
    // The browser's range stops at what is drawn, which of a long selection is only a part.
    const drawn = { from: view.posAtDOM(range.startContainer, range.startOffset), to: view.posAtDOM(range.endContainer, range.endOffset) };
    const { main } = view.state.selection;
    const { from, to } = main.from <= drawn.from && drawn.to <= main.to ? main : drawn;
    if (from === to && !data.includes("\n")) return false;
    const insert = view.state.toText(data);
    view.dispatch({ changes: { from, to, insert }, selection: { anchor: from + insert.length }, scrollIntoView: true, userEvent: "input.type" });
    return true;
  },
});
